# The paper's tables. A row is settings laid over an experiment, and the published test figures.
# Parameters are in millions, and multiply-adds (the paper's "FLOPs") in G.
lrfnet-1:
  title: "LRFNet, Table 1: ablations"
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
  dataset: pst900
  columns: [parameters, multiply_adds, macc, miou]
  base: *lrfnet
  rows:
    LRFNet: {parameters: 25.9, multiply_adds: 85.2, macc: 86.1, miou: 78.4}
lrfnet-guidance:
  title: "LRFNet, Figure 2 in numbers: what label guidance does"
  dataset: mfnet
  columns: [spatial_variance, context_variance, miou]
  base: *lrfnet
  rows:
    eta = 0: {set: {loss: {eta: 0}}, miou: 54.3}
    LRFNet: {miou: 55.1}
