import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;

/** Assertions, and the harness that reports each scenario on a line of its own. */
final class Check {
  /** Only turns a hang into a failure; no check depends on speed. */
  private static final long PATIENCE_NANOS = TimeUnit.MINUTES.toNanos(4);
  private static final long POLL_MILLIS = 100;

  private static boolean failed;

  /** Code that may throw. */
  interface Step {
    void run() throws Exception;
  }

  private Check() {
  }

  /** Runs a scenario and prints "ok NAME", or "FAIL NAME" with the cause. */
  static void scenario(String name, Step body) {
    try {
      body.run();
      System.out.println("ok " + name);
    } catch (Exception | AssertionError e) {
      failed = true;
      System.out.println("FAIL " + name);
      e.printStackTrace(System.out);
    }
  }

  /** Ends the program, with status 1 if any scenario failed. */
  static void exit() {
    System.exit(failed ? 1 : 0);
  }

  static void equal(String what, Object got, Object want) {
    if (!Objects.deepEquals(got, want)) {
      throw new AssertionError(what + " = " + got + ", want " + want);
    }
  }

  static void that(String claim, boolean holds) {
    if (!holds) {
      throw new AssertionError("not true: " + claim);
    }
  }

  /** Requires that the step throws the class that a caller would catch. */
  static <T extends Exception> T fails(Class<T> want, Step step) {
    try {
      step.run();
    } catch (Exception e) {
      if (want.isInstance(e)) {
        return want.cast(e);
      }
      throw new AssertionError("want " + want.getName(), e);
    }
    throw new AssertionError("no exception, want " + want.getName());
  }

  /** Requires that the step throws the class, with each of the phrases in its message. */
  static void says(Class<? extends Exception> want, Step step, String... phrases) {
    String message = fails(want, step).getMessage();
    for (String phrase : phrases) {
      that("\"" + phrase + "\" is in: " + message, message.contains(phrase));
    }
  }

  /** Waits for the effect of a call that HBase carries out in the background. */
  static void eventually(String claim, Callable<Boolean> holds) throws Exception {
    long start = System.nanoTime();
    while (!holds.call()) {
      that(claim, System.nanoTime() - start < PATIENCE_NANOS);
      Thread.sleep(POLL_MILLIS);
    }
  }
}
