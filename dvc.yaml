# Settings are in params.yaml. `configure` checks them, and writes for each stage a file of the
# settings and code that it uses, so that a change reruns only the stages that it affects.
stages:
  link:
    desc: Links .rgbx/code to the installed packages, once in each clone.
    cmd: rgbx stage link
    outs:
      - .rgbx/code/pipeline/template/installed: {cache: false, persist: true}
      - .rgbx/clone: {cache: false, persist: true}
      - .rgbx/recheck: {cache: false}

  configure:
    cmd: rgbx stage configure
    params:
      - params.yaml:
    deps:
      - .rgbx/clone
      - .rgbx/recheck
      - .rgbx/code/pipeline
      - .rgbx/code/rgbx
    outs:
      - .rgbx/settings: {persist: true}

  lrfnet_prepare:
    foreach: ${selected.lrfnet}
    do:
      cmd: rgbx stage prepare ${item}
      deps:
        - .rgbx/settings/${item}/prepare.json
        - .rgbx/inputs/${item}/data
        - .rgbx/inputs/${item}/linked
      outs:
        # Kept until new shards are whole, so that a failed run loses nothing.
        - results/${item}/shards: {persist: true}

  lrfnet_pretrain:
    foreach: ${selected.lrfnet}
    do:
      cmd: rgbx stage pretrain ${item}
      deps:
        - .rgbx/settings/${item}/pretrain.json
        - .rgbx/inputs/${item}/weights
        - results/${item}/shards
      plots:
        - results/${item}/plots/pretrain_loss.json: {x: epoch, y: loss}
        - results/${item}/plots/pretrain_val.json: {x: epoch, y: working_val_miou}
      outs:
        - results/${item}/pretrain

  lrfnet_mean_weights:
    foreach: ${selected.lrfnet}
    do:
      cmd: rgbx stage mean_weights ${item}
      deps:
        - .rgbx/settings/${item}/mean_weights.json
        - results/${item}/shards
        - results/${item}/pretrain
      outs:
        - results/${item}/mean_weights.json

  lrfnet_retrain:
    foreach: ${selected.lrfnet}
    do:
      cmd: rgbx stage train ${item}
      deps:
        - .rgbx/settings/${item}/train.json
        - .rgbx/inputs/${item}/weights
        - results/${item}/shards
        - results/${item}/mean_weights.json
      plots:
        - results/${item}/plots/loss.json: {x: epoch, y: loss}
        - results/${item}/plots/val.json: {x: epoch, y: working_val_miou}
      outs:
        - results/${item}/model
        - results/${item}/run.json

  lrfnet_evaluate:
    foreach: ${selected.lrfnet}
    do:
      cmd: rgbx stage evaluate ${item}
      deps:
        - .rgbx/settings/${item}/evaluate.json
        - results/${item}/shards
        - results/${item}/model
      outs:
        - results/${item}/classes.json
        - results/${item}/frames.json
      metrics:
        - results/${item}/metrics.json
      plots:
        - results/${item}/plots/iou.json: {template: bar_horizontal, x: iou, y: class}

  lrfnet_report:
    foreach: ${selected.lrfnet}
    do:
      cmd: rgbx stage report ${item}
      deps:
        - .rgbx/settings/${item}/report.json
        - results/${item}/model
        - results/${item}/run.json
        - results/${item}/classes.json
        - results/${item}/frames.json
        - results/${item}/metrics.json
        - results/${item}/pretrain
        - results/${item}/mean_weights.json
      outs:
        - results/${item}/report.html

  lrfnet_export:
    foreach: ${selected.lrfnet}
    do:
      cmd: rgbx stage export ${item}
      deps:
        - .rgbx/settings/${item}/export.json
        - results/${item}/shards
        - results/${item}/model
      outs:
        - results/${item}/export

  lrfnet_register:
    foreach: ${selected.lrfnet}
    do:
      cmd: rgbx stage register ${item}
      deps:
        - .rgbx/settings/${item}/register.json
        # Differs in every clone, since each has an MLflow database of its own to fill.
        - .rgbx/clone
        - results/${item}/model
        - results/${item}/run.json
        - results/${item}/classes.json
        - results/${item}/metrics.json
        - results/${item}/report.html
        - results/${item}/export

  glpnet_prepare:
    foreach: ${selected.glpnet}
    do:
      cmd: rgbx stage prepare ${item}
      deps:
        - .rgbx/settings/${item}/prepare.json
        - .rgbx/inputs/${item}/data
        - .rgbx/inputs/${item}/linked
      outs:
        # Kept until new shards are whole, so that a failed run loses nothing.
        - results/${item}/shards: {persist: true}

  glpnet_train:
    foreach: ${selected.glpnet}
    do:
      cmd: rgbx stage train ${item}
      deps:
        - .rgbx/settings/${item}/train.json
        - .rgbx/inputs/${item}/weights
        - results/${item}/shards
      plots:
        - results/${item}/plots/loss.json: {x: epoch, y: loss}
        - results/${item}/plots/val.json: {x: epoch, y: working_val_miou}
      outs:
        - results/${item}/model
        - results/${item}/run.json

  glpnet_evaluate:
    foreach: ${selected.glpnet}
    do:
      cmd: rgbx stage evaluate ${item}
      deps:
        - .rgbx/settings/${item}/evaluate.json
        - results/${item}/shards
        - results/${item}/model
      outs:
        - results/${item}/classes.json
        - results/${item}/frames.json
      metrics:
        - results/${item}/metrics.json
      plots:
        - results/${item}/plots/iou.json: {template: bar_horizontal, x: iou, y: class}

  glpnet_report:
    foreach: ${selected.glpnet}
    do:
      cmd: rgbx stage report ${item}
      deps:
        - .rgbx/settings/${item}/report.json
        - results/${item}/model
        - results/${item}/run.json
        - results/${item}/classes.json
        - results/${item}/frames.json
        - results/${item}/metrics.json
      outs:
        - results/${item}/report.html

  glpnet_export:
    foreach: ${selected.glpnet}
    do:
      cmd: rgbx stage export ${item}
      deps:
        - .rgbx/settings/${item}/export.json
        - results/${item}/shards
        - results/${item}/model
      outs:
        - results/${item}/export

  glpnet_register:
    foreach: ${selected.glpnet}
    do:
      cmd: rgbx stage register ${item}
      deps:
        - .rgbx/settings/${item}/register.json
        # Differs in every clone, since each has an MLflow database of its own to fill.
        - .rgbx/clone
        - results/${item}/model
        - results/${item}/run.json
        - results/${item}/classes.json
        - results/${item}/metrics.json
        - results/${item}/report.html
        - results/${item}/export

  vitfuse_prepare:
    foreach: ${selected.vitfuse}
    do:
      cmd: rgbx stage prepare ${item}
      deps:
        - .rgbx/settings/${item}/prepare.json
        - .rgbx/inputs/${item}/data
        - .rgbx/inputs/${item}/linked
      outs:
        # Kept until new shards are whole, so that a failed run loses nothing.
        - results/${item}/shards: {persist: true}

  vitfuse_train:
    foreach: ${selected.vitfuse}
    do:
      cmd: rgbx stage train ${item}
      deps:
        - .rgbx/settings/${item}/train.json
        - .rgbx/inputs/${item}/weights
        - results/${item}/shards
      plots:
        - results/${item}/plots/loss.json: {x: epoch, y: loss}
        - results/${item}/plots/val.json: {x: epoch, y: working_val_miou}
      outs:
        - results/${item}/model
        - results/${item}/run.json

  vitfuse_evaluate:
    foreach: ${selected.vitfuse}
    do:
      cmd: rgbx stage evaluate ${item}
      deps:
        - .rgbx/settings/${item}/evaluate.json
        - results/${item}/shards
        - results/${item}/model
      outs:
        - results/${item}/classes.json
        - results/${item}/frames.json
      metrics:
        - results/${item}/metrics.json
      plots:
        - results/${item}/plots/iou.json: {template: bar_horizontal, x: iou, y: class}

  vitfuse_report:
    foreach: ${selected.vitfuse}
    do:
      cmd: rgbx stage report ${item}
      deps:
        - .rgbx/settings/${item}/report.json
        - results/${item}/model
        - results/${item}/run.json
        - results/${item}/classes.json
        - results/${item}/frames.json
        - results/${item}/metrics.json
      outs:
        - results/${item}/report.html

  vitfuse_export:
    foreach: ${selected.vitfuse}
    do:
      cmd: rgbx stage export ${item}
      deps:
        - .rgbx/settings/${item}/export.json
        - results/${item}/shards
        - results/${item}/model
      outs:
        - results/${item}/export

  vitfuse_register:
    foreach: ${selected.vitfuse}
    do:
      cmd: rgbx stage register ${item}
      deps:
        - .rgbx/settings/${item}/register.json
        # Differs in every clone, since each has an MLflow database of its own to fill.
        - .rgbx/clone
        - results/${item}/model
        - results/${item}/run.json
        - results/${item}/classes.json
        - results/${item}/metrics.json
        - results/${item}/report.html
        - results/${item}/export
