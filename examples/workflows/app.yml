# Releases an app for every PC when a tag such as v1.2.0 is pushed. Copy it into .github/workflows, and put the name of
# zludapack's repository in place of OWNER/zludapack.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      # For `requirements` in app.toml.
      - run: pipx install uv
      - uses: OWNER/zludapack@v0.2.0
        with:
          manifest: app.toml
          app-version: ${{ github.ref_name }}
          previous: https://github.com/${{ github.repository }}/releases/latest/download
          split: 1900M
          secret-key: ${{ secrets.MINISIGN_KEY }}
          key-password: ${{ secrets.MINISIGN_PASSWORD }}
          publish: ${{ github.ref_name }}
