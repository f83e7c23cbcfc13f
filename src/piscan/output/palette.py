"""Colours that stay apart for colour-blind readers, from Paul Tol's and Okabe and Ito's sets."""

ACCENT, MUTED = "#0f6fb0", "#b4bcc6"
CLASS_COLOURS = {
    "piRNA": ACCENT,
    "miRNA": "#e69f00",
    "tRNA": "#009e73",
    "rRNA": "#cc6677",
    "snRNA": "#88ccee",
    "snoRNA": "#aa4499",
    "other_ncRNA": "#999933",
    "artefact": "#332288",
    "contaminant": "#882255",
    "unassigned": MUTED,
    "too_short": "#dde1e6",
    "too_long": "#7a838e",
    "ambiguous_base": "#3b424a",
}
BASE_COLOURS = {"U": "#d55e00", "A": "#009e73", "C": "#56b4e9", "G": "#f0cf4a", "N": MUTED}
