# 192 of 200 conversations are right: 96%. Split by channel, the small one fails. The data is made up.
name: 96% overall
results: results.jsonl
strata: [channel]
thresholds:
  - min: 90%
