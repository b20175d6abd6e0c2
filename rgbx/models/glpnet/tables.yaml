# The paper's tables. A row is settings laid over an experiment, and the published test figures.

glpnet-1:
  title: "GLPNet, Table 1: ablations"
  dataset: nyuv2
  columns: [miou]
  base: &baseline
    network: {lcfm_stages: [], gcfm: none, contexts: 15, decoder: false, multi_grid: null}
  rows:
    Baseline: {miou: 46.73}
    L-CFM: {set: {network: {lcfm_stages: [4]}}, miou: 48.22}
    G-CFM: {set: {network: {gcfm: both}}, miou: 50.31}
    L-CFM, G-CFM: {set: {network: {lcfm_stages: [4], gcfm: both}}, miou: 51.39}
    L-CFM, G-CFM, decoder: {set: {network: {lcfm_stages: [4], gcfm: both, decoder: true}}, miou: 52.11}
    L-CFM, G-CFM, decoder, multi-grid:
      set: {network: &whole {lcfm_stages: [4], gcfm: both, decoder: true, multi_grid: [2, 4, 8]}}
      miou: 53.57
    L-CFM, G-CFM, decoder, multi-grid, multi-scale:
      set: &glpnet
        network: *whole
        evaluate: {scales: [0.5, 0.75, 1, 1.25, 1.5, 1.75], flip: true}
      miou: 54.61
glpnet-2:
  title: "GLPNet, Table 2: where L-CFM stands"
  dataset: nyuv2
  columns: [miou]
  base: *baseline
  rows:
    Stage 1: {set: {network: {lcfm_stages: [1]}}, miou: 46.68}
    Stage 2: {set: {network: {lcfm_stages: [2]}}, miou: 46.59}
    Stage 3: {set: {network: {lcfm_stages: [3]}}, miou: 46.73}
    Stage 4: {set: {network: {lcfm_stages: [4]}}, miou: 48.22}
    All stages: {set: {network: {lcfm_stages: [1, 2, 3, 4]}}, miou: 47.92}
glpnet-3:
  title: "GLPNet, Table 3: variants of G-CFM, and K"
  dataset: nyuv2
  columns: [miou]
  base: *baseline
  rows:
    var1, K = 15: {set: {network: {gcfm: rgb}}, miou: 49.81}
    var2, K = 15: {set: {network: {gcfm: sum}}, miou: 49.56}
    K = 5: {set: {network: {gcfm: both, contexts: 5}}, miou: 48.23}
    K = 10: {set: {network: {gcfm: both, contexts: 10}}, miou: 49.27}
    K = 15: {set: {network: {gcfm: both}}, miou: 50.31}
    K = 20: {set: {network: {gcfm: both, contexts: 20}}, miou: 50.27}
    K = 25: {set: {network: {gcfm: both, contexts: 25}}, miou: 49.42}
glpnet-4:
  title: "GLPNet, Table 4: comparison on NYUv2"
  dataset: nyuv2
  columns: [pixel_accuracy, macc, miou]
  base: *baseline
  rows:
    GLPNet: {set: *glpnet, pixel_accuracy: 79.1, macc: 66.6, miou: 54.6}
glpnet-5:
  title: "GLPNet, Table 5: comparison on SUN RGB-D"
  dataset: sunrgbd
  columns: [pixel_accuracy, macc, miou]
  base: *baseline
  rows:
    Baseline: {pixel_accuracy: 79.3, macc: 57.9, miou: 44.0}
    GLPNet: {set: *glpnet, pixel_accuracy: 82.8, macc: 63.3, miou: 51.2}
