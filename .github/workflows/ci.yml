name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          cache: npm
      - name: Install tmux and find Chrome (Linux)
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq tmux
          echo "CHROME_BIN=$(command -v google-chrome)" >> "$GITHUB_ENV"
      - name: Install tmux and find Chrome (macOS)
        if: runner.os == 'macOS'
        run: |
          brew install tmux
          echo "CHROME_BIN=/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" >> "$GITHUB_ENV"
      - name: Install the newest pi
        run: |
          npm install --prefix .toolchain/pi-latest --ignore-scripts @earendil-works/pi-coding-agent@latest
          echo "PI_BIN_DIR=$PWD/.toolchain/pi-latest/node_modules/.bin" >> "$GITHUB_ENV"
      - run: npm test
      - run: npm run test:extended
