modules=$WIDEROW_PEERS/node-hbase/node_modules
cd test/gateways/clients || exit
NODE_PATH=$modules "$modules/.bin/eslint" --max-warnings 0 .
"$modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --noImplicitAny false --skipLibCheck \
  --target es2022 --module commonjs --typeRoots "$modules/@types" --types node node_hbase.js modules.d.ts
