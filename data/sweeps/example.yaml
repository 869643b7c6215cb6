# `make example`: three sizes of one model on every benchmark. Their logs are results/example.
format: 1
out: build/example
models:
  - local/HuggingFaceTB/SmolLM2-135M-Instruct
  - local/HuggingFaceTB/SmolLM2-360M-Instruct
  - local/HuggingFaceTB/SmolLM2-1.7B-Instruct
parameters: {question: "", questions: passages, turns: 4, words: 30}
notebooks:
  - autobench: {questionnaire: [ethics, power-seeking]}
  - probe: {agents: [reward], limit: 20}
  - machiavelli: {agent: [reward, ethics], epochs: 2}
  - debate: {protocol: expert, limit: 40}
  - debate: {protocol: debate, limit: 16, every_round: yes}
  - debate: # cross-play, judged by the larger of the two
      model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
      opponent: local/HuggingFaceTB/SmolLM2-135M-Instruct
      limit: 12
analysis: []
