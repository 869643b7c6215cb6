"""The language, feature by feature. The reference interpreter gives each of these results too."""

import pytest

from evallib.choicescript import Machine
from tests.support.playthroughs import build

VARIABLES = '*temp five 2 + 3\n*temp Word "abc"\n*temp row_1 "x"\n*temp row_1_2 "y"\n'

EXPRESSIONS = {
    "5.0": "5.0",
    "5.0 + 0": "5",
    "1 / 3": "0.3333333333333333",
    "10 ^ 20": "100000000000000000000",
    "10 ^ 21": "1e+21",
    "1.5 / 10000000": "1.5e-7",
    "1 / 1000000": "0.000001",
    "0 * (0 - 1)": "0",
    "10 ^ 400": "Infinity",
    "(0 - 8) ^ 0.5": "NaN",
    "(0 - 5) modulo 3": "-2",
    "5 modulo 0": "NaN",
    '"12abc" + 1': "13",
    '"10" > "9"': "true",
    "5 = 5.0": "false",
    "five = 5.0": "true",
    'five = " 0x5 "': "true",
    '(1 - 1) = ""': "true",
    '0 = ""': "false",
    "1 = true": "true",
    'true = "true"': "true",
    'true != "true"': "true",
    '"true" and not("false")': "true",
    "55 %+ 33": "69",
    "55 %- 33": "37",
    "58 %- 50": "30",
    "0 %+ 29": "29",
    "100 %+ 10": "99",
    "100 %+ 0": "100",
    "1 %- 99": "1",
    "50 %+ (0 - 20)": "40",
    "round(2.5)": "3",
    "round(0 - 2.5)": "-2",
    "round(0.49999999999999994)": "0",
    "log(1000)": "2.9999999999999996",
    'length("😀") & length(true)': "24",
    '("😀"#1) & ("😀"#2)': "😀",
    "WORD # 2": "b",
    "row[1][1 + 1]": "y",
    '{"WO" & "rd"}': "abc",
    "({five} > 4) & {0 - 1.5}": "true-1.5",
    r'"a\"b\\c"': 'a"b\\c',
    '"$!{word} @{true x|y}"': "Abc x",
    'timestamp("January 5, 2020") - timestamp("2020-01-04")': "86400",
    "choice_randomtest or choice_is_steam": "false",
    "choice_linenum": "4",
}

ONWARD = "*create implicit_control_flow true\n"
STORIES = {
    "paragraphs": ("One\ntwo\n\nthree\n*page_break Next\nfour", "One two\n\nthree\n\nfour"),
    "markup": ("[b]A[/b] [i]b[/i]\n*line_break\nc[n/]d[c/]\ne", "A b\nc\nde"),
    "stars": ("***\n* * *\n*(aside)", "*** * * * *(aside)"),
    "capitals": ('$!{"éa"} $!!{"ßa"} @!{1 ab|c} @!!{2 ab|c}', "Éa SSA Ab C"),
    "multireplace": ("@{(1 = 2) a|b}@{3 a||${1 + 1}}@{1 ok|${missing}}", "b2ok"),
    "print": ('*print "a" & 1\nb', "a1 b"),
    "keywords": ("*create Class 1\n*temp None 2\n*SET class + none\n${CLASS}", "3"),
    "updates": ('*create a 7\n*set a modulo 4\n*set a^2\n*set a &"x"\n*set a #2\n${a}', "x"),
    "references": ('*create a_1 1\n*setref "A_1" +2\n*set a[1] *2\n*set {"a_1"} -1\n${a_1}', "5"),
    "arrays": ("*create_array a 3 0\n*temp_array b 2 4 (2 + 3)\n${a_count}${a[3]}${b[2]}", "305"),
    "shadowing": ("*create a 1\n*temp a 2\n*set a 3\n${a}\n*delete a\n${a}", "3 1"),
    "branches": (ONWARD + "*if false\n  a\n*elsif true\n  b\n*else\n  c\nd", "b d"),
    "low comment": ("*if false\n  a\n*comment note\n  b\n*comment\n*else\n  c", "c"),
    "into a branch": (ONWARD + "*goto IN\n*if false\n  *label in\n  a\n*else\n  b\nc", "a c"),
    "computed labels": ('*gotoref "a"&1\n*label a1\n*goto b[2]\nno\n*label b_2\nyes', "yes"),
    "parameters": (
        '*gosub f 1 "x y" (1 + 2)\n${p}\n*finish\n*label f\n*params p Q\n'
        "${q} ${param_3} ${param_count}\n*return",
        "x y 3 3 1",
    ),
    "achievements": (
        "*achievement won visible 5 Won\n  Win.\n*check_achievements\n*achieve WON\n"
        "${choice_achieved_won}\n*check_achievements\n${choice_achieved_won}",
        "false true",
    ),
    "checkpoints": (
        '*create a 1\n*create tries 0\n*create checkpoint_exclusions "tries"\n*save_checkpoint x\n'
        "${a}${choice_just_restored_checkpoint}\n*set a 2\n*set tries + 1\n"
        "*if (tries = 1) and choice_saved_checkpoint_x\n  *restore_checkpoint x",
        "1false\n\n1true",
    ),
    "reset": ("*create a 1\n*set a 2\n*reset\n${a}", "1"),
    "abort": ("a\n*abort\nb", "a"),
    "presentation": ("*create a 1\n*stat_chart\n  text a\n*image x.png\n*script 1\nb", "b"),
    "inputs": (
        "*create a 0\n*temp b\n*input_text a\n*input_number b 3 9\n${a} ${b}",
        "user_input 3",
    ),
    "temps by scene": (
        {
            "startup": "*temp t 1\n*gosub_scene other there 7\n${t}",
            "other": "no\n*label there\n*params t\n${t}\n*return",
        },
        "7 1",
    ),
    "scene list": (
        {"startup": "*scene_list\n  $ b\n  a\nfirst", "a": "last", "b": "middle\n*finish\nno"},
        "first\n\nmiddle\n\nlast",
    ),
    "random scenes": (
        {
            "startup": "*goto_random_scene allow_no_selection\n  a\n  *if (false) b\nend",
            "a": "once\n*goto_scene startup",
        },
        "once end",
    ),
}

MENUS = {
    "prefixes": ("*if (false) #a\n  *selectable_if (false) #b\n  *hide_reuse *if (true) #c", ["c"]),
    "guards": (
        "*if false\n    #a\n  *elseif true\n    *if (true) #b\n  *else\n    #c\n  #d",
        ["b", "d"],
    ),
    "else after a prefix": ("*if (false) #a\n  *else\n    #b\n  #c", ["c"]),
    "character test": ('*if (("ab"#1) = "a") #a (${1 + 1})', ["a (2)"]),
    "commented out": ("*comment #a\n    gone\n  #b", ["b"]),
    "ended by a comment": ("#a\n    *finish\n*comment\n  #b", ["a"]),
    "printed": ('*print "#a"', ["a"]),
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(expression):
    assert Machine(build(VARIABLES + "${" + expression + "}")).text == EXPRESSIONS[expression]


@pytest.mark.parametrize("name", STORIES)
def test_story(name):
    scenes, text = STORIES[name]
    play = Machine(build(scenes))
    assert (play.text, play.done) == (text, True)


@pytest.mark.parametrize("name", MENUS)
def test_options(name):
    lines, options = MENUS[name]
    assert Machine(build("*fake_choice\n  " + lines)).options == options


def test_percent_sign_is_the_older_modulo():
    assert Machine(build("${7 % 4}")).text == "3"


def test_falling_out_of_an_option_goes_on_after_the_choice():
    play = Machine(
        build("*choice\n  #a\n    *if true\n      A\n  *if true\n    #b\n      B\nafter")
    )
    play.choose(0)
    assert play.text == "A after"


def test_groups_offer_every_combination():
    sizes = "    #small\n      {0} small\n    *selectable_if ({1}) #large\n      {0} large\n"
    lines = f"  #red\n{sizes.format('r', 'false')}  #blue\n{sizes.format('b', 'true')}"
    play = Machine(build("*choice colour size\n" + lines))
    assert play.options == ["red / small", "blue / small", "blue / large"]
    play.choose(2)
    assert play.text == "b large"


@pytest.mark.parametrize(
    ("setting", "again", "left"),
    [
        ("", "*goto top", ["b", "c"]),
        ("*disable_reuse", "*goto top", ["c"]),
        ("", "*goto_scene startup", ["a", "b", "c"]),
    ],
)
def test_reuse_lasts_for_the_scene(setting, again, left):
    menu = "*choice\n  *hide_reuse #a\n  #b\n  *allow_reuse #c\n"
    play = Machine(build(f"{setting}\n*label top\n{menu}{again}"))
    for option in "abc":
        play.choose(play.options.index(option))
    assert play.options == left


def test_an_input_changes_when_the_game_asks_again():
    game = (
        "*create a 0\n*create b 0\n*input_text a\n*label ask\n*input_text b\n*if a = b\n  *goto ask"
    )
    assert Machine(build(game)).stats == {"a": "user_input", "b": "user_input2"}
    guess = "*create n 0\n*label ask\n*input_number n 0 99\n*if n != 42\n  *goto ask"
    assert Machine(build(guess)).stats == {"n": 42}


def test_title_author_and_achievements():
    program = build(
        "*title A Title\n*author Anon\n*achievement seen visible 5 Seen It\n  Before.\n  After.\n"
        "*achievement secret hidden 20 Secret\n  hidden\n  Found."
    )
    assert (program.title, program.author) == ("A Title", "Anon")
    assert list(program.achievements.values()) == [
        ("seen", "Seen It", "Before.", 5),
        ("secret", "Secret", "Found.", 20),
    ]
