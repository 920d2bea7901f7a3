// The form that narrows a search to a folder or a period, and the chips that say what narrows it.

import { get } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h, icon, labelled, named, textField } from "./dom.js";
import { go } from "./route.js";
import { apiParameters, searchLink } from "./searches.js";
import { report } from "./toast.js";

export function askForFilters(search) {
  const folder = textField({ value: search.within[0], list: "folders", placeholder: "Any folder" });
  const since = textField({ value: search.since, placeholder: "2024" });
  const until = textField({ value: search.until, placeholder: "2024-06-15" });
  const distinct = h("input", { type: "checkbox", checked: search.distinct });
  const folders = h("datalist", { id: "folders" });
  const option = (value) => h("option", { value });
  get("folders").then((paths) => fill(folders, paths.map(option)), report);

  async function act(signal) {
    const filtered = {
      ...search,
      within: folder.value.trim() ? [folder.value.trim()] : [],
      since: since.value.trim(),
      until: until.value.trim(),
      distinct: distinct.checked,
    };
    await get("search", { ...apiParameters(filtered), limit: 1 }); // A mistake is shown in the form.
    if (!signal.aborted) go(searchLink(filtered));
  }

  ask({
    heading: "Filters",
    body: [
      labelled("In the folder", folder, "Its name or its path. Subfolders are included."),
      folders,
      h("div.pair", {}, labelled("Taken since", since), labelled("Taken until", until)),
      h(
        "p.quiet",
        {},
        "A year, a month or a day. Without a date in the photograph, its file's counts.",
      ),
      h("label.check", {}, distinct, "One hit for copies and near-copies"),
    ],
    submit: h("button.primary", {}, "Apply"),
    act,
  });
}

/** A link to the search without something. */
export const removableChip = (label, search) =>
  h(
    "a.chip",
    { href: searchLink(search), title: label, "aria-label": `Remove ${label}` },
    named(label),
    icon("cross"),
  );

export function filterChips(search) {
  const chip = (label, changes) => removableChip(label, { ...search, ...changes });
  const without = (key, value) => ({ [key]: search[key].filter((each) => each !== value) });
  const folderName = (path) => path.match(/([^/\\]+)[/\\]*$/)?.[1] ?? path;
  return [
    search.within.map((path) => chip(`in ${folderName(path)}`, without("within", path))),
    search.since && chip(`since ${search.since}`, { since: null }),
    search.until && chip(`until ${search.until}`, { until: null }),
    search.distinct && chip("no near-copies", { distinct: false }),
    search.showing.map((name) => chip(`${name} ≥ 0.5`, without("showing", name))),
  ];
}
