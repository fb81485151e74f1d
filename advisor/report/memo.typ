#import "memo_style.typ": *
#import "memo_charts.typ": charts, cut

#let source-label(number) = label("source-" + str(number))
// Marks get their links from a layer over the page. With a link inside it, every table is laid out twice.
#let mark-links = context {
  let starts = query(selector(<page-start>).before(here()))
  if starts == () { return }  // nothing has a place in the first pass
  for mark in query(selector(<mark>).after(starts.last().location()).before(here())) {
    let (x, y, ..) = mark.location().position()
    let area = box(width: 6.5pt + 3pt * str(mark.value).len(), height: 7.2pt)
    place(top + left, dx: x - 1.5pt, dy: y - 1.6pt, link(locate(source-label(mark.value)).position(), area))
  }
}

#let scripts = ("Noto Sans Arabic", "Noto Sans Hebrew", "Noto Sans Thai", "Noto Sans Devanagari", "Noto Sans CJK SC")
#set document(title: memo.plain_title)
#set text(font: ("Source Sans Pro", ..scripts), size: 9.2pt, fill: ink, lang: "en", ligatures: false)
#set par(leading: 0.58em, spacing: 0.85em)
#set list(spacing: 0.65em, marker: text(fill: navy)[•])
#set page(paper: "a4", background: [#metadata(none)<page-start>], foreground: mark-links, margin: (x: 17mm, top: 16mm, bottom: 18mm), footer: small[
  #grid(columns: (1fr, auto, auto), column-gutter: 2em,
    cut(memo.plain_title, 70), memo.versions, context counter(page).display("1 / 1", both: true))
])
#show heading: set text(weight: 600, fill: navy)
#show heading.where(level: 1): set text(12.5pt)
#show heading.where(level: 1): set block(above: 17pt, below: 7pt)
#show heading.where(level: 2): set text(10pt)
#show heading.where(level: 2): set block(above: 12pt, below: 6pt)
#pdf.attach("scenario.toml", bytes(memo.scenario), relationship: "source", mime-type: "application/toml", description: "The scenario")
#for name in memo.traces {
  pdf.attach(name, bytes(sys.inputs.at("trace " + name)), relationship: "data", mime-type: "text/plain", description: "A trace")
}

// Words, figures and their marks

#let pill(tag, number: none) = {
  let colour = tag-colours.at(tag, default: grey)
  let letter = if tag != "" { upper(memo.tags.at(tag).label.first()) }
  box(fill: colour.lighten(87%), radius: 1.5pt, inset: (x: 1.5pt), outset: (y: 1.6pt), baseline: -0.5pt,
    text(6pt, weight: 600, fill: colour.darken(15%), if number == none { letter } else [#metadata(number)<mark>#letter#number]))
}
#let span(it) = if type(it) == str { it } else if "long" in it {
  it.long.clusters().map(box).join()  // may break anywhere, so that it stays inside its column
} else {
  it.value.replace(" ", "\u{a0}") + "\u{a0}"
  pill(if it.tag == none { "" } else { it.tag }, number: it.number)
}
#let words(line) = line.map(span).join()
#let lines(all) = all.map(words).join(linebreak())
#let cell(all) = {
  words(all.first())
  for line in all.slice(1) { linebreak(); small(words(line)) }
}
#let typed(it) = text(lang: it.lang, dir: if it.is_rtl { rtl } else { ltr }, words(it.words))

// Blocks

#let table-of(it) = block(breakable: not it.is_whole, above: 7pt, below: 7pt, {
  set text(8.2pt)
  set par(leading: 0.45em)
  table(
    columns: it.widths.map(width => if width == 0 { auto } else { width * 1fr }),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + navy } else { 0.4pt + rule }),
    inset: (x, _) => (left: if x == 0 { 0pt } else { 5pt }, right: 4pt, y: 3.7pt),
    table.header(..it.header.map(name => table.cell(align: bottom, text(7.6pt, weight: 600, fill: navy, lines(name))))),
    ..it.rows.map(row => row.map(each => table.cell(breakable: false, cell(each)))).flatten(),
  )
})
#let labelled(label, body, sticky: false) = block(above: 9pt, below: 9pt, sticky: sticky,
  grid(columns: (66pt, 1fr), text(weight: 600, fill: navy, label), body))

#let draw(it, lead: 10pt) = if it.kind == "lead" {
  block(below: 11pt, sticky: true, text(lead, par(leading: 0.55em, lines(it.lines))))
} else if it.kind == "body" {
  if it.label == "" { par(lines(it.lines)) } else { labelled(it.label, lines(it.lines), sticky: it.label == "Hardware") }
} else if it.kind == "note" {
  block(above: 6pt, text(7.6pt, fill: grey, lines(it.lines)))
} else if it.kind == "subheading" {
  block(above: 10pt, below: 6pt, sticky: true, text(weight: 600, fill: navy, lines(it.lines)))
} else if it.kind == "code" {
  // A flag stays on one line with its dashes.
  block(fill: wash, inset: 6pt, radius: 2pt, width: 100%, breakable: it.lines.len() > 10, above: 6pt, below: 7pt,
    text(7pt, font: ("DejaVu Sans Mono", ..scripts),
      it.lines.map(line => line.map(word => box(words(word))).join(" ")).join(linebreak())))
} else if it.kind == "bullets" {
  text(8.8pt, list(..it.items.map(lines)))
} else if it.kind == "key_figures" {
  block(fill: wash, inset: 10pt, radius: 3pt, width: 100%, breakable: false, below: 12pt, grid(
    columns: it.labels.map(_ => (auto, 1fr)).flatten(), row-gutter: 7pt,
    ..it.labels.map(label => (small(label), [])).flatten(),
    ..it.cells.map(each => (text(13pt, weight: 600, words(each.first())), [])).flatten(),
    ..it.cells.map(each => (small(lines(each.slice(1))), [])).flatten(),
  ))
} else if it.kind == "table" { table-of(it) } else {
  block(breakable: false, above: 14pt, {
    charts.at(it.kind)(it)
    block(above: 6pt, small(lines(it.caption)))
  })
}

#let chapter(it, prefix: none, outlined: true) = {
  heading(level: 1, outlined: outlined, bookmarked: true, prefix + words(it.title))
  for section in it.sections {
    if section.title != () { heading(level: 2, numbering: none, outlined: false, bookmarked: true, words(section.title)) }
    for each in section.blocks { draw(each) }
  }
}

// Page one

#place(bottom, float: true, clearance: 14pt, block(width: 100%, stroke: (top: 0.5pt + rule), inset: (top: 8pt), {
  set text(7.6pt, fill: grey)
  set par(leading: 0.6em, spacing: 1.1em)
  grid(columns: (1fr, 1.7fr), column-gutter: 28pt, align: top,
    {
      block(below: 0.8em, strong[Contents])
      show outline.entry: set block(above: 0.6em)
      set outline.entry(fill: none)
      outline(title: none, depth: 1)
    },
    {
      block(below: 0.8em, strong[How to read the figures])
      par[Each has a mark. Its letter says what kind of figure it is, and its number links to the source or the workings. A range under an estimate is an 80% interval.]
      grid(columns: 2, column-gutter: 4pt, row-gutter: 0.6em,
        ..memo.tags.pairs().map(((key, tag)) => (move(dy: 0.8pt, pill(key)), [#strong(tag.label): #tag.meaning])).flatten())
      par[TTFT is the wait for a reply's first token, and TPOT the time for each further one. The SLO is your limit on both; P99 is what 99 requests in 100 stay under. TCO is the total cost of ownership.]
    },
  )
}))

#text(8pt, weight: 600, fill: grey, tracking: 1.2pt)[DECISION MEMO]
#block(above: 11pt, below: 12pt, width: 100%, {
  set par(leading: 0.5em)
  show regex("[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]+"): set text(stroke: 0.025em + navy)  // their font has no bold
  set align(if memo.title.is_rtl { right } else { left })
  text(if memo.plain_title.len() > 110 { 14pt } else if memo.plain_title.len() > 48 { 18pt } else { 22pt }, weight: 600, fill: navy, typed(memo.title))
})
#block(width: 100%, stroke: (bottom: 1.2pt + navy), inset: (bottom: 9pt), below: 14pt,
  text(fill: grey, memo.byline.map(each => box(typed(each))).join[#h(0.5em) · #h(0.5em)]))
#{
  set text(9.8pt)
  let (decision, ..others) = memo.cover
  for each in decision.blocks { draw(each, lead: 13pt) }
  if memo.notes != () {
    labelled("Notes", for each in memo.notes {
      block(width: 100%, spacing: 7pt, align(if each.is_rtl { right } else { left }, typed(each)))
    })
  }
  for section in others { for each in section.blocks { draw(each) } }
}

// The body and the appendices

#set heading(numbering: "1")
#for each in memo.chapters { chapter(each) }

#counter(heading).update(0)
#set heading(numbering: "A")
#block(above: 26pt, below: 0pt, sticky: true, line(length: 100%, stroke: 1.2pt + navy))
#for (index, each) in memo.appendices.enumerate() {
  chapter(each, prefix: "Appendix: ", outlined: index == 0 or memo.appendices.len() < 4)
}

= Appendix: Sources
The scenario is attached to this PDF as scenario.toml, from which #strong[advisor memo] makes this memo again.
#if memo.traces != () [It needs #memo.traces.join(" and "), attached too, in the same folder.]

#set text(7.2pt)
#set par(leading: 0.45em)
#let entry(number, body) = [#block(spacing: 4.5pt, breakable: false,
  grid(columns: (15pt, 1fr), strong(str(number)), body))#source-label(number)]
#let linked(number) = link(source-label(number), text(fill: rgb("#0b5394"), str(number)))
#columns(2, gutter: 16pt, {
  for source in memo.sources {
    entry(source.number, {
      if source.url == none { words(source.title) } else { link(source.url, text(fill: rgb("#0b5394"), words(source.title))) }
      text(fill: grey)[ (#source.standing)]
    })
  }
  heading(level: 2, numbering: none, outlined: false)[Workings]
  for each in memo.workings {
    entry(each.number, {
      if each.same_as == none { words(each.how) } else [As #linked(each.same_as)]
      let runs = each.runs.map(((first, last)) => linked(first) + if last > first [–#linked(last)])
      if runs == () [.] else [. Sources: #runs.join(", ").]
    })
  }
})
