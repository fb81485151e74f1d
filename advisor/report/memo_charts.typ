// Places come from print_chart.py, as shares of each axis.
#import "memo_style.typ": *

#let series = memo.colours.series.map(rgb)
#let dashes = (none, (5pt, 2pt), (4pt, 1.5pt, 1pt, 1.5pt))
#let limit-stroke = (paint: rgb(memo.colours.limit), thickness: 0.9pt, dash: "dashed")
#let grid-stroke = 0.4pt + rule
#let axis-stroke = 0.5pt + grey
#let row = 12.5pt

#let upright(x, height, stroke) = place(dx: x * 100%, line(angle: 90deg, length: height, stroke: stroke))
#let x-axis(ticks, height) = {
  for (x, label) in ticks {
    upright(x, height, grid-stroke)
    place(dx: x * 100% - 20pt, dy: height + 3pt, box(width: 40pt, align(center, small(label))))
  }
  place(dy: height, line(length: 100%, stroke: axis-stroke))
}
// A label stays on its row, so a long one is cut short; the tables have it whole.
#let cut(label, most) = {
  let letters = label.replace("\n", " ").clusters()
  if letters.len() > most { letters.slice(0, most - 1).join() + "…" } else { letters.join() }
}
#let row-labels(labels, most) = stack(..labels.map(label => box(height: row, width: 100%, clip: true,
  align(horizon, box(width: 100cm, text(7.8pt, cut(label, most)))))))
#let legend(entries) = block(below: 7pt, text(7.8pt, entries.map(((key, name)) => box[#key #cut(name, 60)]).join(h(1em) + " ")))

#let intervals(it) = {
  let height = row * it.labels.len()
  let plot(panel) = box(width: 100%, height: height + 11pt, {
    x-axis(panel.ticks, height)
    for (index, bar) in panel.bars.enumerate() {
      let y = row * (index + 0.5)
      if bar == none { place(dx: 2pt, dy: y - 2.5pt, small[unknown]); continue }
      let colour = tag-colours.at(bar.provenance)
      let thickness = if panel.is_tornado { 8pt } else { 4.5pt }
      place(line(start: (bar.low * 100%, y), end: (bar.high * 100%, y), stroke: thickness + colour.lighten(62%)))
      place(dx: bar.at * 100% - 2.2pt, dy: y - 2.2pt, circle(radius: 2.2pt, fill: colour))
    }
    if panel.limit != none { upright(panel.limit, height, limit-stroke) }
  })
  let is-single = it.panels.len() == 1
  grid(
    columns: (if is-single { 1fr } else { 1.5fr }, ..it.panels.map(_ => 1fr)), row-gutter: 5pt, column-gutter: 12pt,
    [], ..it.panels.map(panel => strong(small(panel.title))),
    row-labels(it.labels, if is-single { 70 } else { 42 }), ..it.panels.map(plot),
  )
}

#let stack-chart(it) = {
  let height = row * it.labels.len()
  grid(
    columns: (1fr, 2fr), column-gutter: 12pt, row-gutter: 4pt,
    [], legend(it.parts.zip(series).map(((name, colour)) => (box(width: 6pt, height: 6pt, fill: colour), name))),
    row-labels(it.labels, 44),
    box(width: 100%, height: height + 9pt, {
      x-axis(it.ticks, height)
      for (index, bar) in it.bars.enumerate() {
        let x = 0%
        for (share, colour) in bar.zip(series) {
          place(dx: x, dy: row * index + 2pt, rect(width: share * 100%, height: row - 4pt, fill: colour))
          x += share * 100%
        }
      }
    }),
    [], align(center, small(it.x_label)),
  )
}

#let curves(it) = {
  let height = 88pt
  let strokes = series.zip(dashes).map(((colour, dash)) => (paint: colour, thickness: 1.4pt, dash: dash))
  let at(point) = (point.at(0) * 100%, (1 - point.at(1)) * height)
  let level(y, stroke) = place(dy: (1 - y) * height, line(length: 100%, stroke: stroke))
  let plot(panel) = pad(left: 22pt, box(width: 100%, height: height + 9pt, {
    for (y, label) in panel.ticks {
      level(y, grid-stroke)
      place(dx: -33pt, dy: (1 - y) * height - 2.5pt, box(width: 30pt, align(right, small(label))))
    }
    x-axis(it.x_ticks, height)
    place(box(width: 100%, height: height, clip: true, {
      for (each, colour) in panel.curves.zip(series) {
        place(polygon(fill: colour.transparentize(85%), ..each.band.map(at)))
      }
      for (each, stroke) in panel.curves.zip(strokes) {
        let (first, ..rest) = each.line.map(at)
        place(curve(stroke: stroke, curve.move(first), ..rest.map(curve.line)))
        if rest == () { place(dx: first.at(0) - 2pt, dy: first.at(1) - 2pt, circle(radius: 2pt, fill: stroke.paint)) }
        for point in each.measured {
          let (x, y) = at(point)
          place(dx: x - 2.2pt, dy: y - 2.2pt, rotate(45deg,
            square(size: 4.4pt, fill: tag-colours.at(point.at(2)), stroke: 0.8pt + stroke.paint)))
        }
      }
    }))
    level(panel.limit, limit-stroke)
    place(dx: if it.peak < 0.15 { 50% } else { 2pt }, dy: (1 - panel.limit) * height - 7pt, text(7pt, fill: limit-stroke.paint)[SLO])
    upright(it.peak, height, (paint: ink, thickness: 0.8pt, dash: "dotted"))
    place(dx: it.peak * 100% + if it.peak < 0.15 { 3pt } else { -17pt }, dy: 2pt, small[peak])
  }))
  legend(it.labels.zip(strokes).map(((name, stroke)) => (box(baseline: -2.5pt, line(length: 16pt, stroke: stroke)), name)))
  grid(
    columns: it.panels.map(_ => 1fr), column-gutter: 14pt, row-gutter: 7pt,
    ..it.panels.map(panel => strong(small(panel.title))),
    ..it.panels.map(plot),
    ..it.panels.map(_ => pad(left: 22pt, align(center, small(it.x_label)))),
  )
}

#let charts = (intervals: intervals, stack: stack-chart, curves: curves)
