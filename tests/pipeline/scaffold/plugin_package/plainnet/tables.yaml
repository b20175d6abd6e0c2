plainnet-widths:
  title: PlainNet by its width
  dataset: mfnet
  columns: [miou]
  base: {}
  rows:
    Narrow: {set: {network: {width: 8}}}
    Wide: {set: {network: {width: 32}}}
