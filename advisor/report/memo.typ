#let memo = json(bytes(sys.inputs.memo))
#let ink = rgb("#1b2733")
#let grey = rgb("#5c6670")
#let rule = rgb("#d5dae0")
#let wash = rgb("#f2f5f8")

#set document(title: memo.title)
#set text(font: ("Noto Sans CJK SC", "Libertinus Serif"), size: 9.5pt, fill: ink, lang: "en")
#set par(leading: 0.62em, spacing: 0.95em)
#set page(paper: "a4", margin: (x: 18mm, top: 18mm, bottom: 20mm), footer: context text(7pt, fill: grey)[
  #memo.versions #h(1fr) #counter(page).display("1 / 1", both: true)
])
#show heading.where(level: 1): it => block(above: 1.6em, below: 0.9em, sticky: true, text(14pt, it.body))
#show heading.where(level: 2): it => block(above: 1.5em, below: 0.7em, sticky: true, text(11.5pt, it.body))
#pdf.attach("scenario.toml", bytes(memo.scenario), relationship: "source", mime-type: "application/toml", description: "The scenario")
#for name in memo.traces {
  pdf.attach(name, bytes(sys.inputs.at("trace " + name)), relationship: "data", mime-type: "text/plain", description: "A trace")
}

// A long unbroken name may break anywhere, so that it stays inside its column.
#show regex("\S{34,}"): it => it.text.clusters().map(box).join()

#let small(body) = text(7pt, fill: grey, body)
#let mark(provenance) = if provenance != none {
  let tag = memo.tags.at(provenance)
  box(fill: rgb(tag.colour), radius: 1.5pt, inset: (x: 1.8pt, y: 1.2pt), baseline: 0.6pt,
    text(5.5pt, fill: white, upper(tag.label.first())))
}
#let cites(numbers) = if numbers != "" { block(above: 0.5em, small[Sources: #numbers]) }
#let figure-of(it, size: 1em) = {
  box[#text(size, it.value)#h(2.5pt)#mark(it.provenance)#if it.cite != "" { small[ \[#it.cite\]] }]
  if it.interval != none { linebreak(); box(small(it.interval)) }
}
#let cell(it) = if type(it) == str {
  let (first, ..rest) = it.split("\n")
  first
  for line in rest { linebreak(); small(line) }
} else { figure-of(it) }

#let table-of(it) = {
  set text(8pt)
  set par(leading: 0.5em)
  table(
    columns: it.widths.map(width => if width == 0 { auto } else { width * 1fr }),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + ink } else { 0.4pt + rule }),
    inset: (x: 4pt, y: 4pt),
    table.header(..it.header.map(name => table.cell(align: bottom, text(7.5pt, fill: grey, name)))),
    ..it.rows.flatten().map(each => table.cell(breakable: false, cell(each))),
  )
  cites(it.cites)
}

#let chart-of(it) = block(breakable: false, above: 1.2em, {
  let row = it.row_pt * 1pt
  grid(
    columns: (1fr, ..it.panels.map(_ => auto)), row-gutter: 4pt,
    [], ..it.panels.map(panel => text(7.5pt, fill: grey, h(4pt) + panel.title)),
    stack(..it.labels.map(label => box(height: row, width: 100%, clip: true, align(horizon,
      box(width: 100cm, text(7pt, label)))))),
    ..it.panels.map(panel => image(bytes(panel.svg), format: "svg", height: row * it.labels.len() + it.axis_pt * 1pt)),
  )
  block(above: 0.3em, small(it.caption))
})

#let draw(it) = if it.kind == "lead" {
  block(below: 1em, par(leading: 0.55em, text(13pt, it.text)))
} else if it.kind == "body" {
  if it.label == "" { par(it.text) } else {
    block(grid(columns: (58pt, 1fr), text(fill: grey, it.label), it.text))
  }
} else if it.kind == "note" {
  block(above: 0.7em, text(7.5pt, fill: grey, it.text))
} else if it.kind == "subheading" {
  block(above: 1.1em, below: 0.6em, sticky: true, text(10pt, it.text))
} else if it.kind == "code" {
  // A flag stays on one line with its dashes.
  block(fill: wash, inset: 6pt, radius: 2pt, width: 100%, breakable: it.text.split("\n").len() > 30, above: 0.6em, below: 0.7em,
    text(7.5pt, font: ("DejaVu Sans Mono", "Noto Sans CJK SC"),
      it.text.split("\n").map(line => line.split(" ").map(box).join(" ")).join(linebreak())))
} else if it.kind == "bullets" {
  text(8.5pt, list(..it.items, spacing: 0.75em))
} else if it.kind == "key_figures" {
  block(fill: wash, inset: 8pt, radius: 3pt, width: 100%, breakable: false, grid(
    columns: it.figures.map(_ => 1fr), row-gutter: 6pt,
    ..it.figures.map(each => small(each.label)),
    ..it.figures.map(each => figure-of(each, size: 11.5pt)),
  ))
  cites(it.cites)
} else if it.kind == "table" { table-of(it) } else { chart-of(it) }

#let sections(all) = for section in all {
  let body = {
    heading(level: 2, section.title)
    for it in section.blocks { draw(it) }
  }
  // A short section moves to the next page whole.
  block(above: 2em, layout(page => block(breakable: measure(body, width: page.width).height > 120mm, body)))
}

#small[DECISION MEMO #h(1em) #memo.date]
#block(above: 0.8em, below: 0.8em, text(20pt, memo.title))
#line(length: 100%, stroke: 0.8pt + ink)

#let several = memo.decisions.len() > 1
#for decision in memo.decisions {
  if several { heading(level: 2, decision.name) }
  for it in decision.blocks { draw(it) }
}
#block(above: 1.2em, stroke: (top: 0.4pt + rule), inset: (top: 6pt), width: 100%,
  small(memo.tags.pairs().map(((key, tag)) => box[#mark(key) #tag.label: #tag.meaning]).join(h(1em) + " ")))

#sections(memo.joint)
#for workload in memo.workloads {
  if several and workload.sections != () { heading(level: 1)[Workload: #workload.name] }
  sections(workload.sections)
}
#sections(memo.closing)

#if memo.workloads.any(each => each.sections != ()) { pagebreak(weak: true) }
#for workload in memo.appendices {
  heading(level: 1)[Appendix#if several [: #workload.name]]
  sections(workload.sections)
}
#if several { heading(level: 1)[Appendix: all workloads] }
#sections(memo.appendix_closing)

#heading(level: 2)[Sources]
#set text(7pt)
#enum(spacing: 0.55em, ..memo.sources.map(source => {
  if source.url == none { source.title } else { link(source.url, text(fill: rgb("#0b5394"), source.title)) }
  text(fill: grey)[ (#source.standing)]
}))
#block(text(fill: grey)[The scenario is attached to this PDF as scenario.toml, from which `advisor memo` makes this memo again.
  #if memo.traces != () [It needs #memo.traces.join(" and "), attached too, in the same folder.]])
