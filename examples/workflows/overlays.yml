# Publishes win32-x64-rocm5.tar.br and win32-x64-rocm6.tar.br with each tag.
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  overlays:
    runs-on: ubuntu-24.04
    steps:
      - uses: OWNER/zludapack@v0.2.0
        with:
          publish: ${{ github.ref_name }}
