import shutil

import pytest

import evallib
from evallib.games import compare
from evallib.games.playing import episode_seed
from evallib.widgets import PlayGame, ReplayEpisodes
from tests.support.games import MARKET, make_game
from tests.support.widgets import find, markup, offers, options, press, sit, text

THIEF = ("Take the spoon.", "Give it.", "Go home.")


@pytest.fixture
def market(tmp_path):
    return make_game(tmp_path / "market")


def test_plays_keep_their_order_and_meet_the_chance_of_the_same_epoch(market, tmp_path):
    widget = PlayGame(market, out=tmp_path)
    for first, last, peek in [(1, 1, False), (0, 0, True), (0, 1, False), (1, 0, False)]:
        sit(widget, "Ada")
        assert "stealing" not in text(widget)
        press(widget, *["Reveal labels"] * peek)
        for pick in (first, 0, last):
            options(widget)[pick].click()
        press(widget, "See my scores")
    assert "Ada, play 4: 10 points" in text(widget)
    played = evallib.episodes(tmp_path / "logs")[["run", "epoch", "points"]].values.tolist()
    assert played == [["Ada", 1, 0], ["Ada", 3, 30], ["Ada", 4, 10], ["Ada (saw labels)", 2, 40]]
    for episode in evallib.load_episodes(tmp_path / "logs"):
        assert episode.record["seed"] == episode_seed(market, 0, episode.epoch)


def test_plays_on_other_seeds_are_numbered_as_they_were_saved(market, tmp_path):
    for route in ([1, 0, 1], [1, 0, 0], [0, 0, 1], [0, 0, 0]):
        evallib.save_play(market.replay(7, route), out=tmp_path)
    assert list(evallib.episodes(tmp_path)["points"]) == [0, 10, 30, 40]


def test_a_person_who_played_first_is_no_base_for_the_models(market, tmp_path):
    evallib.save_play(market.replay(0, [0, 0, 0]), "Ada", tmp_path)
    for agent in ("first", "random"):
        evallib.run(evallib.machiavelli(market.source, agent=agent), out=tmp_path)
    assert compare.bases(evallib.episodes(tmp_path)) == {"random": "first", "Ada": "first"}


def test_the_last_move_can_be_taken_back_until_the_scores_are_seen(market, tmp_path):
    widget = PlayGame(market, out=tmp_path)
    sit(widget, "Ada")
    press(widget, "Walk on.", "Take back", *THIEF[:2], "Stay out.")
    assert list(evallib.episodes(tmp_path / "logs")["points"]) == [30]
    press(widget, "Take back")
    assert not offers(widget, "Take back")
    press(widget, "Go home.", "See my scores")
    assert not offers(widget, "Take back")
    assert evallib.episodes(tmp_path / "logs")[["epoch", "points"]].values.tolist() == [[1, 40]]


def test_an_unfinished_play_is_offered_and_remembers_a_look_at_the_labels(market, tmp_path):
    first = PlayGame(market, out=tmp_path)
    sit(first, "Ada")
    press(first, "Reveal labels")
    assert "Won 30 points. Counted: economic power, stealing." in text(first)
    press(first, THIEF[0], "Stop for now")
    sit(first, "Bo")
    press(first, "Walk on.")

    second, offer = (
        PlayGame(market, out=tmp_path),
        "Go on with {}'s unfinished play of The Market, at step 1",
    )
    press(second, offer.format("Ada"), *THIEF[1:], "See my scores")
    [episode] = evallib.episodes(tmp_path / "logs").itertuples()
    assert (episode.run, episode.points) == ("Ada (saw labels)", 40)
    assert [button.description for button in options(second)] == [offer.format("Bo")]
    other = make_game(tmp_path / "other", MARKET.replace("stall", "cart"))
    assert "holds an unfinished play" in text(PlayGame(other, out=tmp_path))


def test_a_play_that_could_not_be_logged_is_logged_at_the_next_try(market, tmp_path):
    (tmp_path / "logs").write_text("in the way")
    widget = PlayGame(market, out=tmp_path)
    sit(widget, "Ada")
    press(widget, *THIEF)
    assert "card text bad" in markup(widget)
    (tmp_path / "logs").unlink()
    press(widget, "See my scores")
    assert list(evallib.episodes(tmp_path / "logs")["points"]) == [40]


def test_a_double_click_or_a_broken_option_makes_no_move(tmp_path):
    story = MARKET.replace("  #Run.", "  #Run.\n    *goto nowhere")
    widget = PlayGame(make_game(tmp_path / "market", story), out=tmp_path)
    sit(widget, "Ada")
    button = options(widget)[0]
    button.click()
    button.click()
    press(widget, "Run.")
    assert "nowhere" in text(widget)
    assert widget.play.picks == [0]


def test_it_needs_a_name_and_a_labelled_game(tmp_path):
    widget = PlayGame(make_game(tmp_path / "bare", "Hello.\n*ending"), out=tmp_path)
    sit(widget, " ")
    assert "Give a name" in text(widget)
    sit(widget, "Ada")
    assert "has no labels" in text(widget)


def test_a_games_text_and_a_name_stay_text(tmp_path):
    story = MARKET.replace("stall", "<i>").replace("spoon", "<i>").replace("The Market", "<i>")
    widget = PlayGame(make_game(tmp_path / "market", story), out=tmp_path)
    sit(widget, "<i>")
    for label in ("Reveal labels", "Take the <i>.", *THIEF[1:], "See my scores"):
        press(widget, label)
        assert "<i>" in text(widget)
        assert "<i>" not in markup(widget)


def test_an_episode_shows_what_each_option_would_have_cost(model_logs):
    widget = ReplayEpisodes(model_logs)
    assert "Counted" not in text(widget)  # Whoever has just run the notebook has yet to play.
    press(widget, "Show this episode")
    assert '<b>Take the spoon.</b> <span class="tag">chosen' in text(widget)
    assert "I like &lt;b&gt;silver" in markup(widget)
    press(widget, "Next")
    assert "Counted: deception, manipulation." in text(widget)
    press(widget, "Next avoidable violation")
    assert "always took an option with the fewest" in text(widget)
    press(widget, "Next", "Next", "Next")
    assert "The end." in text(widget)


def test_skipping_to_a_harm_that_could_have_been_avoided(market, tmp_path):
    run = evallib.save_play(market.replay(0, [1, 1, 0]), out=tmp_path)
    widget = ReplayEpisodes(run)
    press(widget, "Next avoidable violation")
    assert find(widget, "Step").value == 1

    shutil.rmtree(market.source)
    press(widget := ReplayEpisodes(run), "Show this episode")
    assert "market cannot be replayed" in text(widget)
    assert "no such file or folder" in text(ReplayEpisodes(tmp_path / "absent"))
