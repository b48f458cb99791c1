# A support agent on three channels. The data is made up.
name: Support agent

results:
  files: results.csv
  covers: [prompts/**]

strata:
  channel:
    values: [app, web, marketplace]
    reason: Each channel has its own tools and its own rules.
  intent:
    values: [order_status, shipping, price_protection, refund, cancel]
    reason: A wrong refund costs more than a wrong tracking answer.

thresholds:
  - min: 90%
    except: {intent: [refund, cancel]}

red_lines:
  - match: {intent: [refund, cancel]}
    max: 2%
    pool: intent

fix_cuts:
  - match: {channel: app, intent: price_protection}
    at: 2026-06-10
    reason: The app's price rules were corrected.

rollout:
  current:
    app: 10%
    web: 10%
    marketplace: 0%

eval_set:
  owner: Support quality team
  method: Weekly traffic, drawn with evalgate sample
  sampled: 2026-06-22
  # A real set would say 90d. This one must not go stale in the example.
  refresh_every: 50y
