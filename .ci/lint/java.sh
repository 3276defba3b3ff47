# The other half of the Java checks is javac -Xlint:all -Werror, with which the
# tests compile each source against the jars that it needs.
git ls-files -z '*.java' | xargs -0 \
  java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -classpath "$WIDEROW_PEERS/checkstyle/*" \
  com.puppycrawl.tools.checkstyle.Main -c .ci/checkstyle.xml
