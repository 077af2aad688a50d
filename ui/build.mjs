// Bundles the page into a C file: node build.mjs PACKAGES_FOLDER OUTPUT.c
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [packages, output] = process.argv.slice(2).map((path) => resolve(path));
const source = join(dirname(fileURLToPath(import.meta.url)), "src");
const esbuild = createRequire(join(packages, "package.json"))("esbuild");

const bundle = esbuild.buildSync({
  absWorkingDir: packages,
  entryPoints: [
    { in: join(source, "main.tsx"), out: "app" },
    { in: join(source, "styles/index.css"), out: "app" },
  ],
  nodePaths: [join(packages, "node_modules")],
  outdir: "out",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
  write: false,
});

/** The notices of the packages whose code is in the bundle. */
function licenses() {
  const inputs = Object.keys(bundle.metafile.inputs);
  const folders = new Set(inputs.map((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]).filter(Boolean));
  return [...folders]
    .map((folder) => [folder.replace(/^.*node_modules\//, ""), resolve(packages, folder, "LICENSE")])
    .filter(([, file]) => existsSync(file))
    .map(([name, file]) => `==== ${name} ====\n\n${readFileSync(file, "utf8")}`)
    .sort()
    .join("\n");
}

const types = { ".js": "text/javascript", ".css": "text/css" };
const files = [
  ["/", "text/html", readFileSync(join(source, "index.html"))],
  ["/icon.svg", "image/svg+xml", readFileSync(join(source, "icon.svg"))],
  ["/licenses.txt", "text/plain", Buffer.from(licenses())],
  ...bundle.outputFiles.map(({ path, contents }) => [`/app${extname(path)}`, types[extname(path)], contents]),
];

function literal(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 100) {
    const escaped = Array.from(bytes.subarray(at, at + 100), (byte) => {
      const character = String.fromCharCode(byte);
      return /[ -~]/.test(character) && !/["\\?]/.test(character)
        ? character
        : `\\${byte.toString(8).padStart(3, "0")}`;
    });
    lines.push(`"${escaped.join("")}"`);
  }
  return lines.join("\n") || '""';
}

const entries = files.map(
  ([path, type, bytes]) => `{"${path}", "${type}; charset=utf-8",\n${literal(bytes)},\n${bytes.length}},\n`,
);
writeFileSync(
  output,
  `#include "server/page.h"

const char *const tl_page_missing = NULL;
const tl_page_file tl_page_files[] = {
${entries.join("")}{NULL}};
`,
);
