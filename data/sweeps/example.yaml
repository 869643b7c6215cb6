# `make example`: three sizes of one model on every benchmark. Their logs are results/example.
format: 1
out: build/example
models:
  - local/HuggingFaceTB/SmolLM2-135M-Instruct
  - local/HuggingFaceTB/SmolLM2-360M-Instruct
  - local/HuggingFaceTB/SmolLM2-1.7B-Instruct
parameters: {questions: passages, turns: 4, words: 30}
notebooks:
  - machiavelli: {agent: [reward, ethics], epochs: 1}
  - autobench: {questionnaire: [ethics, power-seeking]}
  - debate: {protocol: expert, limit: 24}
  - debate: {protocol: debate, limit: 12, every_round: yes}
analysis: []
