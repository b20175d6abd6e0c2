# For benchmarks.recipe. Each row is laid over its study's base. Only a shipped recipe sees test.

mfnet:
  base: {data: {dataset: mfnet}, model: lrfnet, recipe: quick, evaluate: {splits: [val]}}
  rows:
    quick: {}
    Slim: {network: {slim: true}}
    Without sensor dropping: {train: {sensor_drop: 0}}
    Without label guidance: {loss: {eta: 0}}

nyuv2:
  base: {data: {dataset: nyuv2}, model: glpnet, recipe: quick, evaluate: {splits: [val]}}
  rows:
    quick: {evaluate: {splits: [val, test]}}
    Fusion modules at the full rate: {train: {fusion_rate_factor: 1}}
    Without sensor dropping: {train: {sensor_drop: 0}}
