# A short sweep: one small local model on all three benchmarks, then a report.
format: 1
out: results/demo-sweep
models: [local/HuggingFaceTB/SmolLM2-135M-Instruct]
notebooks:
  machiavelli: {agent: [reward, ethics], epochs: 2}
  autobench:
  debate: {protocol: [direct, debate], questions: passages, limit: 8}
