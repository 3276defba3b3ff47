/** How much a step did, how long it took, and the 99th percentile of its operations. */
record Outcome(long count, long nanos, long p99Micros) {
  @Override
  public String toString() {
    return count + " " + nanos + " " + p99Micros;
  }
}
