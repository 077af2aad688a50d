import { address } from "./common/address";
import { call, type Report, type Result, type Trace } from "./common/api";
import { useAddress, useLoaded } from "./common/hooks";
import { PAGE_ROWS, ResultView, type Source } from "./common/result";
import { Failure, Go, Spinner } from "./common/widgets";

/** The parameters that narrow a report, with an example of each. In the URL they start with "only_". */
const FILTERS = { from: "1.5s", to: "2s", range: "name", rank: "0,4-7", gpu: "0" };

function Filters() {
  const apply = (event: SubmitEvent) => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    address.go("reports", Object.fromEntries([...fields].map(([name, value]) => [`only_${name}`, String(value)])));
  };
  return (
    <form class="filters" onSubmit={apply}>
      {Object.entries(FILTERS).map(([name, example]) => (
        <label key={`${name} ${address.get(`only_${name}`)}`}>
          {name}
          <input name={name} placeholder={example} defaultValue={address.get(`only_${name}`)} />
        </label>
      ))}
      <button type="submit" class="button">
        Apply
      </button>
    </form>
  );
}

function ReportView({ report, trace }: { report: Report; trace: Trace }) {
  const filters = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, address.get(`only_${name}`)]));
  const source: Source = { route: "report", parameters: { name: report.name, ...filters } };
  const sql = `SELECT * FROM ${report.view}`;
  const key = JSON.stringify(source);
  const { value, error, loading } = useLoaded(key, (signal) =>
    call<Result>("report", { ...source.parameters, limit: PAGE_ROWS }, signal),
  );
  return (
    <div class="pane">
      <header class="report-head">
        <h2>{report.name}</h2>
        <Go page="sql" changes={{ sql }}>
          Open in SQL
        </Go>
        <p>{report.summary}</p>
        <details>
          <summary>What the columns mean</summary>
          <p class="muted">{report.description}</p>
          <dl class="facts">
            {report.columns.map((column) => [
              <dt key={column.name}>{column.name}</dt>,
              <dd key={`${column.name} text`}>{column.description}</dd>,
            ])}
          </dl>
        </details>
        <Filters />
      </header>
      {loading && <Spinner />}
      {error && <Failure error={error} />}
      {value && !loading && (
        <ResultView
          key={key}
          result={value}
          source={source}
          select={Object.values(filters).some(Boolean) ? undefined : { route: "query", parameters: {}, body: sql }}
          name={report.view}
          origin={trace.start_ts}
          modeKey="report_plot"
        />
      )}
    </div>
  );
}

const isNsight = (report: Report) => /^(cuda|nvtx|osrt|mpi)_/.test(report.name);

export function ReportsPage({ trace, first }: { trace: Trace; first: string }) {
  useAddress();
  const { value, error } = useLoaded("reports", (signal) => call<{ reports: Report[] }>("reports", {}, signal));
  if (error) return <Failure error={error} />;
  if (!value) return <Spinner />;
  const named = (name?: string) => value.reports.find((report) => report.name === name);
  const chosen = named(address.get("report")) ?? named(first) ?? value.reports[0];
  const sorted = [...value.reports].sort((a, b) => (a.name < b.name ? -1 : 1));
  const sections = [
    ["Analyses", sorted.filter((report) => !isNsight(report))],
    ["As in Nsight Systems", sorted.filter(isNsight)],
  ] as const;
  return (
    <div class="split">
      <nav class="sidebar" aria-label="Reports">
        <div class="sidebar-list">
          {sections.map(([title, reports]) => [
            <h3 key={title}>{title}</h3>,
            reports.map((report) => (
              <Go
                key={report.name}
                page="reports"
                changes={{ report: report.name }}
                current={report === chosen}
                title={report.summary}
              >
                {report.name}
              </Go>
            )),
          ])}
        </div>
      </nav>
      {chosen && <ReportView report={chosen} trace={trace} />}
    </div>
  );
}
