name: zludapack
description: Packs, signs and publishes ZLUDA bundles and apps for Windows, on a runner with Ubuntu 24.04 or later.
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
    description: The one cell to build; with publish, the release stays a draft until it has every cell of the matrix
    default: ""
  split:
    description: The size of parts to cut bundles into, such as 1900M
    default: ""
  output:
    description: The folder to write to
    default: dist
  reuse:
    description: An earlier bundle to copy unchanged chunks from, such as last/*.tar.br; it need not exist
    default: ""
  previous:
    description: The URL of the folder with the app's last release, to reuse it and to check that its users can take this one
    default: ""
  app-version:
    description: The app's version in place of the manifest's, such as the tag v1.2.0
    default: ""
  channel:
    description: The app's channel, such as beta
    default: ""
  secret-key:
    description: The text of a secret key of minisign's, to sign with
    default: ""
  key-password:
    description: That key's password
    default: ""
  publish:
    description: The tag of the release to publish the output in; the job needs the permission to write contents
    default: ""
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
        REUSE: ${{ inputs.reuse }}
        PREVIOUS: ${{ inputs.previous }}
        APP_VERSION: ${{ inputs.app-version }}
        CHANNEL: ${{ inputs.channel }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        SECRET_KEY: ${{ inputs.secret-key }}
        ZLUDAPACK_KEY_PASSWORD: ${{ inputs.key-password }}
        PUBLISH: ${{ inputs.publish }}
        GH_TOKEN: ${{ github.token }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action"
