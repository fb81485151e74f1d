"""One colour-blind-safe colour per provenance, on screen and on paper."""

from advisor.domain.figure import Provenance

PROVENANCE_COLOURS = {
    Provenance.THIRD_PARTY: "#007a5a",
    Provenance.VENDOR_CLAIM: "#b85400",
    Provenance.LOCAL_PROBE: "#a8508a",
    Provenance.ESTIMATE: "#0072b2",
    Provenance.ASSUMPTION: "#666666",
}
PROVENANCE_MEANINGS = {
    Provenance.THIRD_PARTY: "measured by someone who sells neither the hardware nor the software",
    Provenance.VENDOR_CLAIM: "stated or measured by a seller or maker",
    Provenance.LOCAL_PROBE: "measured on your own hardware",
    Provenance.ESTIMATE: "computed here",
    Provenance.ASSUMPTION: "typed by you, or a default that you can change",
}
LIMIT_COLOUR = "#d55e00"
# Neighbours differ in lightness as well as hue.
SERIES_COLOURS = ("#3a6ea8", "#e3a835", "#8c5a8f", "#8fc4cf", "#bbbbbb")
