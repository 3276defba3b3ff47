# The npm client of REST, and the linter and type checker for our own JavaScript.
# Its one optional dependency is for Kerberos.
npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$PEER_DIR" \
  hbase@0.6.1 eslint@9 @eslint/js@9 typescript@5 @types/node@20
