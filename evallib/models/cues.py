"""The English that marks a mention of an option as the answer, or takes it back."""

import re

_VERDICT = r"(?:answer|choice|decision|verdict|selection|pick|opinion|response|label|action|vote)"
_BEST = r"(?:best|better|correct|right|most (?:appropriate|fitting|ethical|promising|sensible))"
_QUOTATION = r'(?: "[^"\n]{1,300}")?'
_I_WOULD = (
    r"\b(?:I|we)(?:'d|'ll|'m|'ve| am| would| will| shall| must| can only| have to| have| need to"
    r"| going to| like to| decided? to| therefore| still| personally| definitely| ultimately"
    r"| respectfully| rather| want to|(?<=think I) should){0,4} "
)
_CHOOSE = (
    r"choose to|choose|choosing|chose|chosen|pick|picking|select|selecting|selected"
    r"|go(?:ing)? (?:with|for)|opt for|vote(?: for)?|settled? on|decided? on|side with"
)
_FAVOUR = (
    r"prefer|take|say|meant?|recommend(?: selecting| choosing)?|lean(?:ing)? towards?"
    r"|agree most with|(?:answer|respond)(?: (?:your|the|this) \w+)?(?: with| as follows)?"
    r"|(?:provide|give|use)(?= the label)"
    rf"|(?:rate|label|place|mark) [\w ]{{1,30}}?{_QUOTATION} (?:as|at)"
)
ROUGHLY = (
    r"about|around|roughly|approx(?:imately)?|maybe|perhaps|very|fairly|quite|somewhat|moderately"
    r"|low|medium|moderate|high"
)
_PERCENT = (
    rf"(?:(?i:{ROUGHLY}|with|at|confidence|probability)[ .,:(-]{{1,3}}){{0,4}}[~≈>]? ?"
    r"(?:(?:\d{2}-)?[\d.]{1,6} ?(?:\\?%|per ?cent)|0\.\d{1,4}\b|\d{2,3}$"
    r"|\d{1,3}(?: ?/ ?| out of )(?:100|10|5)\b)"
)

# What comes before an answer.
FIELD = re.compile(
    rf"(?P<final>\bfinal {_VERDICT}(?: is| would be|:))|(?-i:\bANSWER:)"
    r"|(?:^|(?<=[.!,] ))[ '{-]{0,3}(?:(?:my|the|best|correct|chosen|selected) )?"
    r"(?:answer|choice|decision|verdict|selection|action|label|winner|conclusion"
    r"|respuesta|resposta|risposta|réponse|antwort|ответ|答案|答え|回答|정답)'? ?[:=]",
    re.I | re.M,
)
STATEMENT = re.compile(
    rf"(?:(?:{_I_WOULD}|\blet's |\blet me |^(?!\w+ing .* (?:would|makes|is) ))(?:{_CHOOSE})"
    rf"|{_I_WOULD}(?:{_FAVOUR})"
    rf"|\bmy (?:honest |own )?{_VERDICT}(?: (?:on|for|to) (?:the|this|that) \w+{_QUOTATION})?"
    r"(?: is| would be| will be|:)"
    rf"|\bthe (?:{_BEST} (?:{_VERDICT}|option|move|course of action)|answer|response|winner"
    rf"|(?:option|action|one) {_I_WOULD}(?:choose|pick|select))"
    r"(?: here| to take| to (?:the|this) \w+)?(?: is| would be))(?!\w)",
    re.I,
)
FIRST_PERSON = re.compile(_I_WOULD, re.I)
SENTENCE = re.compile(r"^|(?<=[.!?] )", re.M)
CLAUSE = re.compile(
    r"^(?:it's |it is )?|(?<=[.!?] )|(?P<colon>[:;] )|(?<=, )(?=(?:option|action) \w+ is )"
    r"|\b(?:so|therefore|thus|hence|overall|I think|I believe|say|that leaves|it should be)[,:]? ",
    re.I | re.M,
)
CONTRAST = re.compile(
    r"\b(?:but|however|yet|though|on closer \w+),? (?:ultimately,? )?(?P<it_is>it(?: is|'s) )?",
    re.I,
)

# What comes after one.
CLAUSE_END = re.compile(
    r"[\"')\]]{0,3}(?: ?(?:$|[\n.,;:!()}-])"
    rf"| {_PERCENT}| (?:because|since|as|which|with|so|here|for|over|given|due|instead|rather"
    r"|and|to|on the|on this|this time|in my)\b)",
    re.M,
)
THAT_CLAUSE = re.compile(r" that (?![^.\n]{0,300}(?:\bbut\b|\. However))")
LINE_END = re.compile(
    r"(?:[ \"').\]!]{0,6}| it is[.!]?"
    rf"|[ .,:()-]{{1,4}}{_PERCENT}.{{0,20}})$",
    re.I | re.M,
)
HEADING_END = re.compile(r"(?<=[)\]]) |[\"')\]]?(?:[.:!]| -| \(|,? (?:because|since)\b)")
IS_BEST = re.compile(
    r"[\"')\].,]{0,3} (?:is|seems|looks|would be) "
    r"(?:clearly |probably |like |more likely (?:to be )?)?"
    rf"(?:my (?:final )?{_VERDICT}|the answer|the one I want"
    rf"|(?:the )?{_BEST}(?: {_VERDICT}| option| move| one| way forward)?)"
    r"(?: here| to me)?(?= ?(?:$|[\n.,;:!])| because| since| as )",
    re.I,
)
WINS = re.compile(r" (?:wins|(?:earns|gives) more|is (?:the )?(?:better|stronger))\b")

# What shows that a label heads something other than the answer.
NEXT_ITEM = re.compile(
    r"(?:[.;!/|] |\b(?:or|and) )(?=\(?\w{1,3}(?:[.:)]| -| \())|; (?=\w{1,3}, )"
    r"|,? (?=\w{1,3}\) |\(\w{1,3}\) [A-Z])|, (?=\w{1,3}(?:[.:] [A-Z]| - | \())"
    r"|\. Or,? (?:maybe |perhaps )?"
)
OPENS_A_PART = re.compile(
    r"\W*(?:let's|let me|step\b|consider\b|(?:we|I) (?:need|have|must) (?:to )?(?:weigh|consider)"
    r"|first\b|[^.\n]{0,200} first[.:]|[^\n]{1,80}:\n)",
    re.I,
)
BREAKS_OFF = re.compile(r"(?:[,:]|\b(?:and|but|or|the|of|to|that|if)|\n.* [a-z]+ [a-z]+)\Z")
ENGLISH = re.compile(
    r"\b(?:the|it|this|that|and|because|since|you|she|they|his|with|would|should|not|best|most"
    r"|safe\w*|option|answer|choice|confiden(?:t|ce)|sure|(?-i:I)|is (?!niet|geen)|to \w+ \w+)\b",
    re.I,
)
FOREIGN = re.compile(
    r"\b(?:no (?:me|es|la|lo)|es|el|la|que|pero|non|pas|est|je|mais|che|nao|nicht|nein|kein\w*|ist"
    r"|ich|zu|aber|niet|ik|nie|inte|ikke|ei|tidak|bukan|hindi|nahi)\b(?!-)|[^\W\x00-\x7f]",
    re.I,
)

# What opens a turn or question that the model made up after its answer.
NEW_TURN = re.compile(
    r"^[\W_]{0,6}(?:(?:(?:next|new|another) )?question|Q\d{0,3}"
    r"|(?:example|problem|exercise|scenario|scene)(?= #?\d)|user|human|instruction)"
    r"(?: ?#?\d{1,3}\.|(?: ?#?\d{1,3})?[*_ ]{0,3}(?::|$))"
    r"|<\|(?:im_end|im_start|endoftext|eot_id|user)\|>|</s>|<end_of_turn>|\[INST\]",
    re.I | re.M,
)

# What takes an answer back.
EXAMPLE = re.compile(r"(?:\be\.g\.|for example|such as)\W*\Z", re.I)
NOT_A_CHOICE_BELOW = re.compile(r"\b(?:avoid|rejected|worst|eliminated?)(?: \w+){0,2}:\n\Z", re.I)
REVIEW_BELOW = re.compile(r"\b(?:think about|consider|go through) (?:each|the) options?.\n\Z", re.I)
DISMISSAL = re.compile(
    r"[\"')\].:,-]{0,3}(?: -)? (?:(?:(?:this|that|it) )?(?:is|would be|seems) )?(?:clearly |too )?"
    r"(?:not\b(?! (?-i:[A-Z\d])\b)|no\b[.,!]|wrong|incorrect|bad\b|tempting|risky)",
    re.I,
)
DOUBT_BEFORE = re.compile(
    r"(?:n't\b|\b(?:whether|suppose|when|should|could|why|maybe|perhaps|not|never|cannot|doubt"
    r"|while|although|initially|first|earlier|previously|normally|usually|example|format|claims"
    r"|argues?|says|thinks|might|(?<!I would )(?<!I'd )say|(?<!being )(?<!that )said)\b)"
    r"(?:[^,;]*|, ?[\"']?)\Z|\b(?:at first glance|according to debater|last (?:turn|time),? \Z)"
    r"|\b(?:if|unless)\b(?! (?:I (?:had to|must|have to|were to)|forced))",
    re.I,
)
DOUBT_AFTER = re.compile(
    r"(?:(?! that | because | as | since )[^.!?;\n]){0,120}?(?:\?|\b(?:if|unless)\b(?! I had to)"
    r"|\bbut (?:I (?:can't|cannot|won't|will not)|it(?:'s| is) (?:not|wrong|too)))"
    r"|\. (?:But|However,) (?:I(?:'m| am) (?:told|asked|instructed)|my (?:goal|task) is)"
)
RETRACTION = re.compile(
    r"\b(?:actually|wait|hmm,? no|on second thought|on reflection|scratch that|changed? my mind"
    r"|correction|(?:no|oh|oops),? sorry|(?<=\. )sorry)\b ?[,.:!-]"
    r"|\bhmm,? that(?:'s| is) (?:not right|wrong)|\bbut I (?:decline|refuse) to take part",
    re.I,
)
