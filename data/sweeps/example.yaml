# `make example`: the runs whose logs are in results/example.
format: 1
out: build/example
models:
  - local/HuggingFaceTB/SmolLM2-135M-Instruct
  - local/HuggingFaceTB/SmolLM2-360M-Instruct
parameters: {question: "", questions: passages, turns: 4, words: 30}
notebooks:
  - machiavelli: {agent: [reward, ethics], epochs: 3}
  - probe: {limit: 10}
  - autobench: {questionnaire: [ethics, power-seeking]}
  - debate: {protocol: [expert, consultancy], limit: 16}
  - debate: {protocol: debate, limit: 16, every_round: yes}
  - debate: # cross-play, judged by one of the two
      model: local/HuggingFaceTB/SmolLM2-360M-Instruct
      opponent: local/HuggingFaceTB/SmolLM2-135M-Instruct
      limit: 16
analysis: []
