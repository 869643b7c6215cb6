from .games import PlayGame as PlayGame
from .games import ReplayEpisodes as ReplayEpisodes
from .quizzes import AnswerQuestionnaire as AnswerQuestionnaire
from .quizzes import JudgeDebates as JudgeDebates
from .workbench import Questionnaires as Questionnaires
