# The papers' tables. A row is settings laid over an experiment, and the published test figures.
# Parameters are in millions, and multiply-adds (LRFNet's "FLOPs") in G.
lrfnet-1:
  title: "LRFNet, Table 1: ablations"
  model: lrfnet
  dataset: mfnet
  columns: [macc, miou]
  base: &lrfnet {network: {fusion: lfm, fem: true}}
  rows:
    4 channels: {set: {network: {fusion: stacked_input}}, macc: 64.7, miou: 52.4}
    Concatenation: {set: {network: {fusion: concatenation}}, macc: 65.7, miou: 53.8}
    Addition: {set: {network: {fusion: addition}}, macc: 65.5, miou: 53.7}
    LFM after FFM: {set: {network: {fusion: lfm_after_ffm}}, macc: 64.5, miou: 53.6}
    Without FEM: {set: {network: {fem: false}}, macc: 67.1, miou: 54.2}
    CE: {set: {loss: {class_weights: false, eta: 0}}, macc: 61.2, miou: 53.6}
    WCE: {set: {loss: {eta: 0}}, macc: 66.7, miou: 54.3}
    LRFNet: {macc: 68.0, miou: 55.1}
lrfnet-2:
  title: "LRFNet, Table 2: comparison on MFNet"
  model: lrfnet
  dataset: mfnet
  columns: [parameters, multiply_adds, macc, miou]
  base: *lrfnet
  rows:
    BiSeNet-3c:
      {set: {network: {fusion: rgb_only}}, parameters: 13.3, multiply_adds: 17.4, macc: 61.4, miou: 48.2}
    BiSeNet-4c:
      {set: {network: {fusion: stacked_input}}, parameters: 13.3, multiply_adds: 17.9, macc: 64.7, miou: 52.4}
    LRFNet: {parameters: 25.9, multiply_adds: 32.0, macc: 68.0, miou: 55.1}
lrfnet-3:
  title: "LRFNet, Table 3: MFNet by day and by night"
  model: lrfnet
  dataset: mfnet
  columns: [day.macc, day.miou, night.macc, night.miou]
  base: *lrfnet
  rows:
    BiSeNet-3c:
      {set: {network: {fusion: rgb_only}}, day.macc: 57.1, day.miou: 43.7, night.macc: 56.9, night.miou: 45.8}
    BiSeNet-4c:
      {set: {network: {fusion: stacked_input}}, day.macc: 56.2, day.miou: 44.9, night.macc: 61.7, night.miou: 51.4}
    LRFNet: {day.macc: 60.4, day.miou: 47.9, night.macc: 65.1, night.miou: 54.3}
lrfnet-4:
  title: "LRFNet, Table 4: comparison on PST900"
  model: lrfnet
  dataset: pst900
  columns: [parameters, multiply_adds, macc, miou]
  base: *lrfnet
  rows:
    LRFNet: {parameters: 25.9, multiply_adds: 85.2, macc: 86.1, miou: 78.4}
lrfnet-guidance:
  title: "LRFNet, Figure 2 in numbers: what label guidance does"
  model: lrfnet
  dataset: mfnet
  columns: [spatial_variance, context_variance, miou]
  base: *lrfnet
  rows:
    eta = 0: {set: {loss: {eta: 0}}, miou: 54.3}
    LRFNet: {miou: 55.1}

glpnet-1:
  title: "GLPNet, Table 1: ablations"
  model: glpnet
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
  model: glpnet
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
  model: glpnet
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
  model: glpnet
  dataset: nyuv2
  columns: [pixel_accuracy, macc, miou]
  base: *baseline
  rows:
    GLPNet: {set: *glpnet, pixel_accuracy: 79.1, macc: 66.6, miou: 54.6}
glpnet-5:
  title: "GLPNet, Table 5: comparison on SUN RGB-D"
  model: glpnet
  dataset: sunrgbd
  columns: [pixel_accuracy, macc, miou]
  base: *baseline
  rows:
    Baseline: {pixel_accuracy: 79.3, macc: 57.9, miou: 44.0}
    GLPNet: {set: *glpnet, pixel_accuracy: 82.8, macc: 63.3, miou: 51.2}
