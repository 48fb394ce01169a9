"""The picture on the benchmark page."""

from matplotlib.figure import Figure


def draw(path, rows):
    """`rows` holds each job's name, its peer, and the compiled and pure ratios."""
    figure = Figure(figsize=(8.6, 8.4), dpi=110, layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    for column, shift, colour, label in (
        (2, -0.2, "#1f6feb", "compiled"),
        (3, 0.2, "#a5c4f3", "pure Python"),
    ):
        ratios = [row[column] for row in rows]
        bars = axes.barh(
            [place + shift for place in places], ratios, 0.38, color=colour, label=label
        )
        axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=3, fontsize=9)
    axes.set_yticks(
        places, [f"{job}\nagainst {peer}".replace("`", "") for job, peer, *_ in rows], fontsize=9
    )
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.02)
    axes.set_xlabel("Times as fast as the peer (CPU time)")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, metadata={"Software": None})
