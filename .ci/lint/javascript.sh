modules=$WIDEROW_PEERS/node-hbase/node_modules
export NODE_PATH=$modules

# The scripts that pages load. tsc knows the browser's globals, so it finds undefined names.
mapfile -t scripts < <(git ls-files 'internal/server/console/*.js' 'apps/*.js')
"$modules/.bin/eslint" --max-warnings 0 --config test/gateways/clients/eslint.config.js \
  --parser-options sourceType:module --rule 'no-undef: off' "${scripts[@]}"
"$modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --skipLibCheck \
  --target es2022 --module es2022 --moduleDetection force --lib es2022,dom,dom.iterable "${scripts[@]}"

cd test/gateways/clients || exit
"$modules/.bin/eslint" --max-warnings 0 .
"$modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --noImplicitAny false --skipLibCheck \
  --target es2022 --module commonjs --typeRoots "$modules/@types" --types node node_hbase.js modules.d.ts
