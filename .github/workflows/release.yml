name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
    inputs:
      version:
        description: The tag to release, such as v0.2.0
        type: string
        required: true
      config:
        description: Axes to replace, such as rocm:5,6;format:tar.br,whl
        type: string
        default: Default
      exclude:
        description: Cells to drop, such as rocm:5,format:whl
        type: string
        default: None
      manifest:
        description: A manifest in the repository, such as an app's
        type: string
        default: ""
permissions:
  contents: read
env:
  VERSION: ${{ inputs.version || github.ref_name }}
  CONFIG: ${{ inputs.config }}
  EXCLUDE: ${{ inputs.exclude }}
  ZLUDAPACK_MANIFEST: ${{ inputs.manifest }}
  DEBIAN_FRONTEND: noninteractive
defaults:
  run:
    shell: bash

# The exe's libraries are pinned to Debian 12's packages, and the .deb installs on the system that built it.
jobs:
  programs:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      # Without git, the checkout would be no repository.
      - run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          ref: refs/tags/${{ env.VERSION }}
          persist-credentials: false
      - run: scripts/release check programs
      - id: matrix
        run: |
          matrix=$(scripts/release matrix)
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: dist-programs
          path: dist

  pack:
    needs: programs
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.programs.outputs.matrix) }}
    steps:
      # Without git, the checkout would be no repository.
      - run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          ref: refs/tags/${{ env.VERSION }}
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: dist-programs
          path: programs
      - run: apt-get install -y ./programs/*.deb
      - run: scripts/release pack
        env:
          CELL: ${{ matrix.name }}
          ZLUDAPACK: zludapack
          SECRET_KEY: ${{ secrets.SECRET_KEY }}
          ZLUDAPACK_KEY_PASSWORD: ${{ secrets.KEY_PASSWORD }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.name }}
          path: |
            dist
            !dist/SHA256SUMS*
          compression-level: 0

  publish:
    needs: pack
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      # Without git, the checkout would be no repository.
      - run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          ref: refs/tags/${{ env.VERSION }}
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - run: apt-get install -y ./dist/*.deb
      - run: scripts/release finish
        env:
          ZLUDAPACK: zludapack
          SECRET_KEY: ${{ secrets.SECRET_KEY }}
          ZLUDAPACK_KEY_PASSWORD: ${{ secrets.KEY_PASSWORD }}
      # GitHub attests in a private repository only on its Enterprise Cloud plan, and elsewhere fails the step.
      - if: ${{ !github.event.repository.private || vars.ZLUDAPACK_ATTEST == 'true' }}
        uses: actions/attest-build-provenance@v2
        with:
          subject-checksums: dist/SHA256SUMS
      - run: scripts/release publish
        env:
          GH_TOKEN: ${{ github.token }}
