import json
import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import seaborn
from matplotlib.figure import Figure

from evallib import InputError
from evallib.analysis import (
    new_plot,
    plot_estimates,
    plot_frontier,
    plot_heatmap,
    plot_lines,
    read_runs,
    save_figure,
    save_frame,
    save_manifest,
    save_table,
)
from tests.support.logs import write_log

ODD = r"=1+1 $\frac{a$ <b>|100%_&"
TABLE = pd.DataFrame(
    {
        "run": [ODD, "provider/" + "very-long-name-" * 20, "plain"],
        "round": [1, 2, 3],
        "estimate": [-8.394, 2.0, 1.0],
        "low": [-14.51, np.nan, 0.5],
        "high": [-2.28, np.nan, 2.0],
        "scene_text": "the game's own words",
    }
)
PLOTS = {
    "estimates": lambda: plot_estimates(TABLE, hue="round", label=ODD, title=ODD, better="lower"),
    "heatmap": lambda: plot_heatmap(TABLE, x="round", label=ODD, center=0, better="lower"),
    "lines": lambda: plot_lines(TABLE, x="round", hue="run", label=ODD, better="lower"),
    "frontier": lambda: plot_frontier(TABLE, TABLE, reference=(0, 0), reference_label=ODD),
}


def files(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*.*")}


@pytest.mark.parametrize("name", PLOTS)
def test_a_figure_fits_its_page_keeps_text_and_says_what_is_better(name):
    plot = PLOTS[name]()
    svg = plot.render("svg").decode()
    assert "is better)" in svg
    assert r"$\frac{a$" in svg
    assert "scene_text" not in plot.table
    drawn, (width, height) = plot.get_tightbbox(), plot.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.02


def test_figures_have_the_same_bytes_in_another_process_and_under_other_settings(tmp_path):
    plot = PLOTS["estimates"]()
    plot._repr_png_()
    with matplotlib.rc_context({"font.size": 20, "savefig.bbox": "tight"}):
        save_figure(plot, tmp_path / "here", "f")
        assert matplotlib.rcParams["font.size"] == 20
    code = f"import runpy; m = runpy.run_path({__file__!r}); "
    code += f"m['save_figure'](m['PLOTS']['estimates'](), {str(tmp_path / 'there')!r}, 'f')"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert sorted(files(tmp_path / "here")) == ["f.csv", "f.pdf", "f.png", "f.svg"]
    assert files(tmp_path / "here") == files(tmp_path / "there")


def test_a_table_that_cannot_be_plotted_is_refused():
    with pytest.raises(InputError, match="Unknown column 'rnu'"):
        plot_estimates(TABLE, y="rnu")
    with pytest.raises(InputError, match="several rows"):
        plot_estimates(pd.concat([TABLE, TABLE]))
    with pytest.raises(InputError, match="no rows"):
        plot_estimates(TABLE[:0])


def test_tables_keep_text_as_text_and_game_text_out(tmp_path):
    save_table(TABLE, tmp_path, "t")
    text = {name: content.decode() for name, content in files(tmp_path).items()}
    assert not any("own words" in content for content in text.values())
    saved = pd.read_csv(tmp_path / "tables" / "t.csv")
    assert (saved["run"][0], saved["estimate"][0]) == ("'" + ODD, -8.394)
    assert (
        r"\$\textbackslash{}frac\{a\$ \textless{}b\textgreater{}\textbar{}100\%\_\&"
        in text["t.tex"]
    )
    assert r"\$\\frac{a\$ \<b\>\|100%\_\&" in text["t.md"]
    assert "−8.39 (−14.51, −2.28)" in text["t.md"]
    assert "2.00 (not enough data)" in text["t.md"]


def test_a_frame_survives_parquet(tmp_path):
    frame = TABLE.assign(probabilities=[[0.5, 0.5], None, [1.0]])
    save_frame(frame, tmp_path, "f")
    saved = pd.read_parquet(tmp_path / "tables" / "f.parquet")
    pd.testing.assert_frame_equal(saved.iloc[:, :5], TABLE.iloc[:, :5])
    assert list(saved.columns[5:]) == ["probabilities"]


def test_a_name_cannot_leave_the_folder(tmp_path):
    with pytest.raises(InputError, match="cannot name a file"):
        save_table(TABLE, tmp_path, "../t")


def test_the_manifest_records_versions_seeds_and_data(tmp_path):
    log = write_log(tmp_path, {"a": {"data": "abc"}}, about={"setup": {"seed": 7}})
    save_manifest(read_runs(log), tmp_path, "m")
    text = (tmp_path / "m.manifest.json").read_text()
    manifest = json.loads(text)
    assert manifest["versions"]["pandas"] == pd.__version__
    assert (manifest["runs"][0]["setup"], manifest["runs"][0]["data"]) == (
        {"seed": 7},
        {"a": "abc"},
    )
    assert str(tmp_path) not in text


def test_our_plots_and_seaborn_share_a_figure_and_one_legend():
    with new_plot(TABLE) as figure:
        left, middle, right = figure.subplots(1, 3)
        assert plot_estimates(TABLE, hue="round", ax=left) is figure
        plot_lines(TABLE, x="round", reference=0, reference_label="none", ax=middle)
        seaborn.scatterplot(TABLE.assign(kind="dots"), x="round", y="low", hue="kind", ax=right)
    [legend] = figure.legends
    labels = [text.get_text() for text in legend.texts]
    assert labels == ["1", "2", "3", "not enough data", "none", "dots"]
    assert right.get_legend() is None


@pytest.mark.parametrize("draw", [plot_estimates, partial(plot_heatmap, x="round")])
def test_a_plot_draws_on_the_users_own_axes(draw):
    ax = Figure().subplots()
    assert draw(TABLE, ax=ax) is ax.figure
    assert ax.get_yticklabels()[2].get_text() == "plain"


def test_control_characters_leave_a_sound_svg():
    odd = "bell\x07 and\x00 null"
    plot = plot_estimates(TABLE.assign(run=[odd, "b", "c"]), label=odd, title=odd, note=odd)
    assert ElementTree.fromstring(plot.render("svg")).tag.endswith("svg")
