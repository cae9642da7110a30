export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#fbfaf7, #12151c); --card: light-dark(#fff, #1a1e28); --line: light-dark(#dfdcd3, #2e3442);
  --ink: light-dark(#1f2330, #e2e5ec); --soft: light-dark(#5f6573, #9aa2b4); --tone: var(--soft);
  --good: light-dark(#17753d, #5fd28b); --bad: light-dark(#b52d2d, #ff8c86); --open: light-dark(#8f5f00, #f0c25e);
  --mono: 0.85rem/1.5 ui-monospace, Menlo, Consolas, monospace;
}
.good { --tone: var(--good) } .bad { --tone: var(--bad) } .open { --tone: var(--open) }
body { margin: 0; background: var(--page); color: var(--ink); font: 1rem/1.5 system-ui, sans-serif }
main { max-width: 56rem; margin: auto; padding: 2rem 1.25rem 4rem; overflow-wrap: anywhere }
header, blockquote, details { background: var(--card); border: 1px solid var(--line); border-radius: 0.5rem }
header { padding: 1.25rem 1.5rem; border-top: 4px solid var(--tone) }
header { margin-bottom: 1rem; scroll-margin-top: 1rem } * + header { margin-top: 3.5rem }
a { color: inherit; font-weight: 600 }
.prose p, .prose ul, .prose ol, .points { margin: 0.5rem 0 } .prose li p { margin: 0.15rem 0 }
.prose ul, .prose ol, .points { padding-left: 1.3rem }
.prose pre { margin: 0.5rem 0; border: 1px solid var(--line); border-radius: 0.5rem; background: var(--card); font: var(--mono) }
.warnings { margin: 0; padding: 0; list-style: none }
.warnings li {
  margin-top: 0.4rem; padding: 0.45rem 0.8rem; border-left: 3px solid var(--open); border-radius: 0.3rem;
  background: color-mix(in srgb, var(--open) 14%, transparent);
}
.chart { margin-bottom: 0.8rem; display: grid; grid-template-columns: auto auto 1fr auto; gap: 0.3rem 0.7rem; align-items: center; font: var(--mono) }
.chart > * { white-space: nowrap } .chart data { text-align: right } .chart small { color: var(--soft) }
.chart i { display: block; min-width: 2px; height: 0.9rem; box-sizing: border-box; border-radius: 2px; background: var(--soft) }
.chart .kept { background: var(--good) } .chart .dropped { background: none; border: 1px solid var(--bad) }
.chart .target { background: none; border: 1px dashed var(--soft) }
h1 { margin: 0; font-size: 1.6rem }
h2 { margin: 2rem 0 0.6rem; padding-bottom: 0.2rem; border-bottom: 1px solid var(--line); font-size: 1.2rem }
h3 { margin: 0.9rem 0 0.3rem; font-size: 0.85rem; color: var(--soft) }
.subject { color: inherit; font-size: 1rem }
mark {
  padding: 0.15em 0.55em; border-radius: 1em; font-size: 0.72em; font-weight: 700; vertical-align: 0.12em;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 15%, transparent);
}
blockquote { margin: 0; padding: 0.6rem 0.9rem; white-space: pre-wrap }
.facts { display: flex; flex-wrap: wrap; gap: 0.2rem 1.5rem; margin: 0; padding: 0; list-style: none; color: var(--soft) }
.items { margin: 0; padding-left: 1.3rem; font: var(--mono); white-space: pre-wrap }
.timeline { margin: 0; padding: 0; list-style: none }
.timeline li { display: flex; gap: 1rem }
.timeline time { flex: none; padding-top: 0.15rem; color: var(--soft); font: var(--mono) }
.timeline div { position: relative; padding: 0 0 0.5rem 1rem; border-left: 2px solid var(--line) }
.timeline div::before {
  content: ""; position: absolute; left: -6px; top: 0.45rem; width: 10px; height: 10px; border-radius: 50%;
  background: var(--tone);
}
.timeline span { color: var(--soft) }
table { width: 100%; margin-top: 0.7rem; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 0.4rem 0.5rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: baseline }
th, td { overflow-wrap: break-word } td code { overflow-wrap: anywhere } td[data-label="Commit"] { white-space: nowrap }
th { color: var(--soft); font-size: 0.85rem }
.records { font-size: 0.92rem } .totals :is(th, td):not(:first-child) { text-align: right }
.totals tr:last-child { font-weight: 600 }
details { margin-top: 0.7rem } summary { padding: 0.5rem 0.9rem; cursor: pointer }
pre { margin: 0; padding: 0.6rem 0.9rem; border-top: 1px solid var(--line); overflow-x: auto }
code { padding: 0.1em 0.25em; border-radius: 0.25rem; background: color-mix(in srgb, var(--soft) 14%, transparent); font: var(--mono) }
pre code { display: inline-block; min-width: 100%; padding: 0; background: none } code span { display: block }
.file { margin-top: 0.5rem; font-weight: 700 } .meta { color: var(--soft) }
.added { background: color-mix(in srgb, var(--good) 16%, transparent) }
.removed { background: color-mix(in srgb, var(--bad) 16%, transparent) }
@media (max-width: 44rem) {
  main { padding: 1rem 0.9rem 3rem } header { padding: 1rem } h1 { font-size: 1.35rem }
  .timeline li { display: block }
  .records thead { display: none } .records, .records tbody, .records td:first-child { display: block }
  .records tr { display: block; padding: 0.5rem 0; border-bottom: 1px solid var(--line) }
  .records td { display: grid; grid-template-columns: 6.5rem 1fr; padding: 0.1rem 0; border: 0; overflow-wrap: anywhere }
  .records td:has(> :empty) { display: none }
  .records td:not(:first-child)::before { content: attr(data-label); color: var(--soft) }
}
`;
