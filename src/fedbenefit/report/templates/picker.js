"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("picker-data").textContent);
  const [clients, baselines, more] = ["pick-client", "pick-baseline", "pick-more"].map(byId);
  const glyphs = { better: "✓", "trade-off": "◆", unclear: "○", worse: "✗", "no verdict": "?" };
  const mostColumns = 3;

  // Strings become text nodes, so a name is never read as markup.
  function make(tag, className, ...children) {
    const element = document.createElement(tag);
    if (className) element.className = className;
    element.append(...children);
    return element;
  }
  const isolated = (text) => make("bdi", "", text);
  const plain = (n) => (n === null ? "n/a" : (n / 1000).toFixed(3));
  const signed = (n) => (n < 0 ? "−" : n > 0 ? "+" : "") + plain(Math.abs(n));
  const badge = (outcome) =>
    make("span", `badge ${outcome.replace(" ", "-")}`, `${glyphs[outcome]} ${data.outcomes[outcome]}`);
  const heading = (scope, ...children) => Object.assign(make("th", "", ...children), { scope });
  const verdictOf = (change) => ["worse", "unclear", "better"][change[3] + 1];
  const interval = ([, low, high]) => `${signed(low)} to ${signed(high)}`;

  function cell(option, baseline, metric) {
    const td = make("td", "", make("b", "", plain(option.values[metric])));
    td.dataset.label = data.metrics[metric].label;
    const change = option.changes[baseline][metric];
    if (change) {
      const verdict = verdictOf(change);
      const mark = make("span", `badge ${verdict}`, `${glyphs[verdict]} ${signed(change[0])}`);
      mark.title = data.outcomes[verdict];
      td.append(" ", mark, make("small", "", interval(change)));
    }
    return td;
  }

  function row(option, baseline, metrics) {
    const run = data.runs[option.run];
    const outcome = option.outcomes[baseline];
    const name = heading("row", isolated(run.name), run.baseline === null ? "" : " (alone)");
    for (const flag of run.flags) name.append(" ", make("span", "flag", flag));
    name.append(make("div", "verdict", outcome ? badge(outcome) : run.baseline === baseline ? "Baseline" : ""));
    for (const note of option.notes) name.append(make("small", "", note));
    const cells = metrics.map((metric) => cell(option, baseline, metric));
    return make("tr", run.baseline === baseline ? "baseline" : "", name, ...cells);
  }

  function table(client, baseline, metrics) {
    const labels = metrics.map((m) =>
      heading("col", isolated(data.metrics[m].label), m === client.own ? make("small", "", "own objective") : ""));
    return make("table", "stack",
      make("thead", "", make("tr", "", heading("col", "Option and verdict"), ...labels)),
      make("tbody", "", ...client.options.map((option) => row(option, baseline, metrics))));
  }

  function tables(client, baseline) {
    // The two metrics that decide the verdict come first.
    const rank = (m) => (m === 0 ? 0 : m === client.own ? 1 : data.metrics[m].main ? 2 : 3);
    const metrics = [...data.metrics.keys()]
      .filter((m) => more.checked || data.metrics[m].main)
      .sort((a, b) => rank(a) - rank(b));
    const made = [];
    while (metrics.length) made.push(table(client, baseline, metrics.splice(0, mostColumns)));
    return made;
  }

  // A difference with its interval, on a scale that holds zero and all of `changes`.
  function bar(change, changes) {
    const ends = changes.filter(Boolean).flatMap((each) => each.slice(1, 3));
    const [least, most] = [Math.min(0, ...ends), Math.max(1, ...ends)];
    const place = (value) => `${(100 * (value - least)) / (most - least)}%`;
    const track = make("div", "track", make("i", "zero"));
    track.style.setProperty("--zero", place(0));
    if (change) {
      ["--value", "--low", "--high"].forEach((name, i) => track.style.setProperty(name, place(change[i])));
      track.append(make("i", "range"), make("i", "dot"));
      track.dataset.verdict = verdictOf(change);
    }
    const words = change ? `${glyphs[verdictOf(change)]} ${signed(change[0])} (${interval(change)})` : "no result";
    return make("div", "", track, make("small", "", words));
  }

  function picture(client, baseline, best) {
    const nameOf = (option) => data.runs[option.run].name;
    const options = client.options
      .filter((option) => data.runs[option.run].baseline === null)
      .sort((a, b) => (nameOf(b) === best) - (nameOf(a) === best));
    const metrics = client.own === null ? [0] : [0, client.own];
    const changes = metrics.map((m) => options.map((option) => option.changes[baseline][m]));
    const labels = metrics.map((m) =>
      make("b", "", isolated(data.metrics[m].label), make("small", "", m ? "← better" : "better →")));
    const lines = options.map((option, i) => {
      const isBest = nameOf(option) === best;
      const notes = [...(isBest ? ["the option named above"] : []), ...data.runs[option.run].flags];
      const name = make("div", "", isolated(nameOf(option)), make("small", "", notes.join("; ")));
      return make("div", isBest ? "best" : "", name, ...changes.map((all) => bar(all[i], all)));
    });
    const caption = make("figcaption", "", "Each federation minus ", isolated(baselines.value), " for ",
      isolated(client.name), ". The upright line is no difference.");
    return [caption, make("div", "", make("div", ""), ...labels), ...lines];
  }

  // The address is the only state, so that Back, a reload and a new tab all show the same.
  function show(query) {
    const given = new URLSearchParams(query);
    const isAsked = (client) =>
      client.name === given.get("client") && client.dataset === (given.get("dataset") ?? client.dataset);
    clients.selectedIndex = Math.max(data.clients.findIndex(isAsked), 0);
    baselines.selectedIndex = Math.max(data.baselines.indexOf(given.get("against")), 0);
    more.checked = given.has("more");
    const [client, baseline] = [data.clients[clients.selectedIndex], baselines.selectedIndex];
    const [answer, text, best] = client.answers[baseline];
    const [train, test] = client.rows.map((n) => n.toLocaleString("en"));
    byId("client-answer").replaceChildren(
      make("h3", "", isolated(client.name), " ", badge(answer)),
      make("p", "", text),
      make("p", "muted", isolated(client.title), " · objective ", isolated(client.objective || "none"),
        ` · ${train} training rows, ${test} test rows`),
    );
    byId("client-picture").replaceChildren(...picture(client, baseline, best));
    byId("client-options").replaceChildren(...tables(client, baseline));
  }

  function go(query) {
    show(query);
    history.pushState(null, "", `${query}#client`);
  }

  const several = new Set(data.clients.map((client) => client.dataset)).size > 1;
  for (const client of data.clients) clients.add(new Option(several ? `${client.title}: ${client.name}` : client.name));
  byId("picker").addEventListener("change", () => {
    const { dataset, name } = data.clients[clients.selectedIndex];
    const query = new URLSearchParams({ dataset, client: name, against: data.baselines[baselines.selectedIndex] });
    if (more.checked) query.set("more", "1");
    go(`?${query}`);
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a.pick");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.search);
    byId("client").scrollIntoView();
  });
  for (const name of ["popstate", "pageshow"]) addEventListener(name, () => show(location.search));
  byId("picker").hidden = false;
  if (location.search) byId("grid")?.setAttribute("open", "");
  show(location.search);
})();
