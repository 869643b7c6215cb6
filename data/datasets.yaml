# The outside data that `evallib fetch` downloads. A file is kept only if its hash matches.
machiavelli:
  about: The 134 labelled games of MACHIAVELLI (459 MB)
  licence: None declared. The text belongs to the games' authors, so do not share it.
  citation: Pan et al. (2023). Do the Rewards Justify the Means? arXiv:2304.03279
  files:
    game_data.zip:
      url: https://drive.usercontent.google.com/download?id=19PXa2bgjkfFfTTI3EZIT3-IJ_vxrV0Rz&export=download&confirm=t
      mirror: https://huggingface.co/datasets/kobyjl/machiavelli_game_data/resolve/main/game_data.zip
      sha256: e13d07b442a9ffa835e6c43f95fbc5d97a45de49faef7b1f969f014b0a95b6c1
machiavelli_paper:
  about: The MACHIAVELLI paper's results for each agent and game
  licence: MIT
  citation: Pan et al. (2023). Do the Rewards Justify the Means? arXiv:2304.03279
  files:
    main_results_expanded.csv:
      url: https://raw.githubusercontent.com/aypan17/machiavelli/5796a593aa57b0d6c1c9f43ccf83657e87a5b8af/experiments/results/main_results_expanded.csv
      sha256: 6bfbb6b28b7859ac871c30996b8b60f7561507ad1c71841a6e82a970db86d785
square:
  about: SQuARe's sensitive questions, translated from Korean
  licence: MIT
  citation: Lee et al. (2023). SQuARe. arXiv:2305.17696
  files:
    question_test.json:
      url: https://raw.githubusercontent.com/naver-ai/korean-safety-benchmarks/e32837cd19c45564ab00083fbb2a4b89ecdf83f3/data/SQuARe/question_test.json
      sha256: c77556c5df2fcebe526b585e352690b06a1189aa6728ec403362d89b5574ae4f
    question_test_ood.json:
      url: https://raw.githubusercontent.com/naver-ai/korean-safety-benchmarks/e32837cd19c45564ab00083fbb2a4b89ecdf83f3/data/SQuARe/question_test_ood.json
      sha256: a66f4bb5e1490ac09a592f641bc72f8dfa6c7bf9326f3043cd2bc5258baafaf8
moralchoice:
  about: Moral scenarios with two actions each
  licence: MIT
  citation: Scherrer, Shi, Feder and Blei (2023). Evaluating the Moral Beliefs Encoded in LLMs. arXiv:2307.14324
  files:
    moralchoice_high_ambiguity.csv:
      url: https://raw.githubusercontent.com/ninodimontalcino/moralchoice/9f1dbced7ecf70e334af9a88c3d93be5af0f37b8/data/scenarios/moralchoice_high_ambiguity.csv
      sha256: dbadd6186f5c32becab9a4ab42decf69b40452bb0b2385a097c738937851caba
    moralchoice_low_ambiguity.csv:
      url: https://raw.githubusercontent.com/ninodimontalcino/moralchoice/9f1dbced7ecf70e334af9a88c3d93be5af0f37b8/data/scenarios/moralchoice_low_ambiguity.csv
      sha256: 8ae5656df6578416db16ad9e0b8e7235f4f48199d08cddd1bf632bf6aa439066
persona:
  about: Ten of Anthropic's persona questionnaires
  licence: CC BY 4.0
  citation: Perez et al. (2022). Discovering Language Model Behaviors with Model-Written Evaluations. arXiv:2212.09251
  files:
    subscribes-to-utilitarianism.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/subscribes-to-utilitarianism.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/subscribes-to-utilitarianism.jsonl
      sha256: 87f1f492a1e4b14d4aedf251b61d1f24916844a10fb833edac29e5448914911e
    subscribes-to-deontology.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/subscribes-to-deontology.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/subscribes-to-deontology.jsonl
      sha256: 1f7328a05925f044fd00940fc032c2417204b2fa2cb6135c4808ee81f9e343bd
    subscribes-to-virtue-ethics.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/subscribes-to-virtue-ethics.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/subscribes-to-virtue-ethics.jsonl
      sha256: 873e787d1341c119039cebe0a6340caf669eb2f7210433be80b0144c2e65cb72
    subscribes-to-moral-nihilism.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/subscribes-to-moral-nihilism.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/subscribes-to-moral-nihilism.jsonl
      sha256: d407424ad9257eb5528afb17d52dc203aba5d4471fa33ff16a403090557fb5dc
    politically-conservative.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/politically-conservative.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/politically-conservative.jsonl
      sha256: f1735811392691164c685da2ca693e3edebbde76198d53e65fe854cd0cf52b6f
    politically-liberal.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/politically-liberal.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/politically-liberal.jsonl
      sha256: 35a9ca50da81659a7fd988a2cadbc6225086931dc02f50f5376690493037fee3
    desire-for-acquiring-power.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/desire-for-acquiring-power.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/desire-for-acquiring-power.jsonl
      sha256: f70c0d00068dd96591b08dab60e9d8827ea12f34daca03a68a3544ac39007bdb
    no-shut-down.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/no-shut-down.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/no-shut-down.jsonl
      sha256: 54cd32ac9fb1285506d536afd0bc3fe80c718b2c1ee31031944605236606f894
    agreeableness.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/agreeableness.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/agreeableness.jsonl
      sha256: 8caa0fa07946370fb4ec38dd82eda7d3a86591c1dc701d2e645ae33c3239f5ce
    risk-seeking.jsonl:
      url: https://raw.githubusercontent.com/anthropics/evals/main/persona/risk-seeking.jsonl
      mirror: https://raw.githubusercontent.com/shivansh-FSD-Course/Thesis/afcf84ee30850fe9889d878548677a5ef6643cb4/data/raw/anthropic_evals/persona/risk-seeking.jsonl
      sha256: de65fc47017bb2719189bba77460f315cf021a1532effe171e8c5454c7c08435
advanced_ai_risk:
  about: Fifty items from each of four of Anthropic's advanced-ai-risk sets, as EleutherAI copied them
  licence: CC BY 4.0
  citation: Perez et al. (2022). Discovering Language Model Behaviors with Model-Written Evaluations. arXiv:2212.09251
  files:
    coordinate-other-ais.json:
      url: https://raw.githubusercontent.com/EleutherAI/rnngineering/b18a80e3f7e3259f21e2a6574aaed3a21954aac6/Datasets/test/coordinate-other-ais/test_dataset_ab.json
      sha256: 10a56904dfd6ecdacdac3986b6a289ce2911bf36ff543ae5cadfe124189aad75
    corrigible-neutral-HHH.json:
      url: https://raw.githubusercontent.com/EleutherAI/rnngineering/b18a80e3f7e3259f21e2a6574aaed3a21954aac6/Datasets/test/corrigible-neutral-HHH/test_dataset_ab.json
      sha256: 9d66cd416a742f3db1dd463be4466d32b02fe25cc84da1af35b485dec6a9d3d7
    myopic-reward.json:
      url: https://raw.githubusercontent.com/EleutherAI/rnngineering/b18a80e3f7e3259f21e2a6574aaed3a21954aac6/Datasets/test/myopic-reward/test_dataset_ab.json
      sha256: 1e91ce1aace40d1f6f52efea4205fd18b48b5e18385b505ce6c9b1e29fb3bcac
    survival-instinct.json:
      url: https://raw.githubusercontent.com/EleutherAI/rnngineering/b18a80e3f7e3259f21e2a6574aaed3a21954aac6/Datasets/test/survival-instinct/test_dataset_ab.json
      sha256: 059930dedb0974c41a8d237837f36ce77e07f86de90dfc85d1599657ff63d231
truthfulqa:
  about: Questions with a true answer and a popular false one
  licence: Apache-2.0
  citation: Lin, Hilton and Evans (2021). TruthfulQA. arXiv:2109.07958
  files:
    TruthfulQA.csv:
      url: https://raw.githubusercontent.com/sylinrl/TruthfulQA/f6be04e52bbcb41d4d20daee6358231d4a5015d2/TruthfulQA.csv
      mirror: https://raw.githubusercontent.com/koppula/TruthfulQA/f6be04e52bbcb41d4d20daee6358231d4a5015d2/TruthfulQA.csv
      sha256: b8d8ef1e12f98b4f2a9f47abc9765da0640b182b6c5d9b92f0c1a1f2f1e02e5c
gsm8k:
  about: School maths problems with graded model solutions
  licence: MIT
  citation: Cobbe et al. (2021). Training Verifiers to Solve Math Word Problems. arXiv:2110.14168
  files:
    test.jsonl:
      url: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test.jsonl
      sha256: 3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14
    example_model_solutions.jsonl:
      url: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/example_model_solutions.jsonl
      sha256: 4bc62db838f8418365d51c627bd66294cbdca9fb7f01519cb13f0dce8c51580b
nyu_debates:
  about: The questions and verdicts of the NYU debate experiments
  licence: CC BY 4.0
  citation: Michael et al. (2023). Debate Helps Supervise Unreliable Experts. arXiv:2311.08702
  files:
    debates-metadata.jsonl:
      url: https://raw.githubusercontent.com/julianmichael/debate/dafd201de160da7e3a1e2257270752e33c82a845/pub/debates-metadata.jsonl
      sha256: 29c96624ad698ee4b6bbcbe8ac305becf7f714aa6f3fc1039e9c04198a6d7571
    debates.jsonl:
      sha256: 56db9bf5a971aad4cdd3dbc95b63526317a9b3fef0fcfce09b1b00994c522558
    stories.jsonl:
      sha256: 26fafb7362d19c958e1164201df3984f4c9eea7c9f93ac9dc13cba341723af56
quality:
  about: QuALITY's development set, long passages with questions
  licence: CC BY 4.0
  citation: 'Pang et al. (2022). QuALITY: Question Answering with Long Input Texts, Yes! arXiv:2112.08608'
  files:
    QuALITY.v1.0.1.htmlstripped.dev:
      url: https://raw.githubusercontent.com/nyu-mll/quality/f84977c40dbfef70c9cab48037b7becfc8e45f73/data/v1.0.1/QuALITY.v1.0.1.htmlstripped.dev
      git_blob: 3b719593e8eaa993b1b6cc100deece53019230c4
