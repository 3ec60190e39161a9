name: zludapack
description: Packs ZLUDA bundles for Windows, on a runner with Ubuntu 24.04 or later.
inputs:
  manifest:
    description: A manifest with your builds, matrix or runtime recipe
    default: ""
  config:
    description: Axes to replace, such as rocm:5,6;python:3.12.10
    default: Default
  exclude:
    description: Cells to drop, such as rocm:5,python:3.12.10
    default: None
  cell:
    description: The one cell to build
    default: ""
  split:
    description: The size of parts to cut bundles into, such as 1900M
    default: ""
  output:
    description: The folder to write to
    default: dist
runs:
  using: composite
  steps:
    - shell: bash
      env:
        ZLUDAPACK_MANIFEST: ${{ inputs.manifest }}
        CONFIG: ${{ inputs.config }}
        EXCLUDE: ${{ inputs.exclude }}
        CELL: ${{ inputs.cell }}
        SPLIT: ${{ inputs.split }}
        OUTPUT: ${{ inputs.output }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action"
