packages:
  - src
allowBuilds:
  esbuild: true
