// Bundles the page and the HTML export into a C file: node build.mjs PACKAGES_FOLDER OUTPUT.c
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { keyOf, RECORDED } from "./src/common/questions.mjs";

const [packages, output] = process.argv.slice(2).map((path) => resolve(path));
const source = join(dirname(fileURLToPath(import.meta.url)), "src");
const esbuild = createRequire(join(packages, "package.json"))("esbuild");

const bundleOf = (main) =>
  esbuild.buildSync({
    absWorkingDir: packages,
    entryPoints: [
      { in: join(source, main), out: "app" },
      { in: join(source, "styles/index.css"), out: "app" },
    ],
    nodePaths: [join(packages, "node_modules")],
    outdir: "out",
    bundle: true,
    splitting: true,
    chunkNames: "[name]",
    minify: true,
    format: "esm",
    target: "es2022",
    legalComments: "none",
    metafile: true,
    write: false,
  });

/** The notices of the packages whose code is in the bundle. */
function licenses(bundle) {
  const inputs = Object.keys(bundle.metafile.inputs);
  const folders = new Set(inputs.map((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]).filter(Boolean));
  return [...folders]
    .map((folder) => [folder.replace(/^.*node_modules\//, ""), resolve(packages, folder, "LICENSE")])
    .filter(([, file]) => existsSync(file))
    .map(([name, file]) => `==== ${name} ====\n\n${readFileSync(file, "utf8")}`)
    .sort()
    .join("\n");
}

/** The HTML export, before and after its data. Its policy lets only its own script and style run. */
function exportParts() {
  const bundle = bundleOf("file/main.tsx");
  const [script, style] = [".js", ".css"].map(
    (kind) => bundle.outputFiles.find(({ path }) => path.endsWith(kind)).text,
  );
  if (/<\/script|<!--/i.test(script)) throw new Error("the script would end its element");
  const hash = (text) => `sha256-${createHash("sha256").update(text).digest("base64")}`;
  const values = {
    SCRIPT_HASH: hash(script),
    STYLE_HASH: hash(style),
    ICON: `data:image/svg+xml;base64,${readFileSync(join(source, "icon.svg"), "base64")}`,
    STYLE: `<style>${style}</style>`,
    DATA: '<script id="data" type="text/plain">\n\0</script>',
    SCRIPT: `<script type="module">${script}</script>\n<!--\n${licenses(bundle)}-->`,
  };
  const template = readFileSync(join(source, "file/index.html"), "utf8");
  return template.replace(/(?:<!-- )?@(\w+)@(?: -->)?/g, (_, name) => values[name]).split("\0");
}

const bundle = bundleOf("main.tsx");
const types = { ".js": "text/javascript", ".css": "text/css" };
const files = [
  ["/", "text/html", readFileSync(join(source, "index.html"))],
  ["/icon.svg", "image/svg+xml", readFileSync(join(source, "icon.svg"))],
  ["/licenses.txt", "text/plain", Buffer.from(licenses(bundle))],
  ...bundle.outputFiles.map(({ path, contents }) => [`/${basename(path)}`, types[extname(path)], contents]),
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
const text = (value) => (value === undefined ? "NULL" : literal(Buffer.from(String(value))));
const questions = RECORDED.map((question) => {
  const { route, parameters, sql, scope = "trace" } = question;
  const words = [...Object.entries(parameters).flat(), undefined].map(text).join(", ");
  return `{${text(keyOf(question))}, "/api/${route}", ${text(sql)}, TL_OF_${scope.toUpperCase()}, {${words}}},\n`;
});
const [head, tail] = exportParts();
writeFileSync(
  output,
  `#include "page/files.h"

const char *const tl_page_missing = NULL;
const tl_page_file tl_page_files[] = {
${entries.join("")}{NULL}};
const char tl_page_html_head[] = ${text(head)};
const char tl_page_html_tail[] = ${text(tail)};
const tl_page_question tl_page_questions[] = {
${questions.join("")}{NULL}};
`,
);
