import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.Connection;

/**
 * Shows the async client through the blocking interfaces, so that each scenario is written once
 * and runs on both. A call goes to the async method of the same name, and waits for its futures.
 */
final class AsyncAdapter implements InvocationHandler {
  private final Object async;
  private final Class<?> asyncInterface;

  private AsyncAdapter(Object async, Class<?> asyncInterface) {
    this.async = async;
    this.asyncInterface = asyncInterface;
  }

  static Connection blocking(AsyncConnection connection) {
    return adapt(Connection.class, connection, AsyncConnection.class);
  }

  private static <T> T adapt(Class<T> blocking, Object async, Class<?> asyncInterface) {
    return blocking.cast(Proxy.newProxyInstance(
        blocking.getClassLoader(), new Class<?>[] {blocking}, new AsyncAdapter(async, asyncInterface)));
  }

  @Override
  public Object invoke(Object proxy, Method call, Object[] args) throws Throwable {
    try {
      if (call.getName().equals("batch")) {
        return batch((List<?>) args[0], (Object[]) args[1]);
      }
      Method target = asyncInterface.getMethod(call.getName(), call.getParameterTypes());
      Object result = target.invoke(async, args);
      // A buffered mutation completes only when it is flushed.
      boolean buffered = call.getName().equals("mutate");
      return buffered ? null : convert(await(result), target.getReturnType(), call.getReturnType());
    } catch (InvocationTargetException | ExecutionException e) {
      throw e.getCause();
    }
  }

  /** As the blocking batch: a failure takes its action's place, and is thrown at the end. */
  private Object batch(List<?> actions, Object[] results) throws Exception {
    List<?> futures = (List<?>) asyncInterface.getMethod("batch", List.class).invoke(async, actions);
    Throwable failure = null;
    for (int i = 0; i < results.length; i++) {
      try {
        results[i] = await(futures.get(i));
      } catch (ExecutionException e) {
        failure = e.getCause();
        results[i] = failure;
      }
    }
    if (failure != null) {
      throw new IOException(failure);
    }
    return null;
  }

  private static Object await(Object result) throws InterruptedException, ExecutionException {
    if (result instanceof CompletableFuture<?> future) {
      return future.get();
    }
    if (result instanceof List<?> futures) {
      Object[] values = new Object[futures.size()];
      for (int i = 0; i < values.length; i++) {
        values[i] = await(futures.get(i));
      }
      return Arrays.asList(values);
    }
    return result;
  }

  private static Object convert(Object value, Class<?> asyncType, Class<?> want) {
    if (want.isArray() && value instanceof List<?> list) {
      Object array = Array.newInstance(want.getComponentType(), list.size());
      for (int i = 0; i < list.size(); i++) {
        Array.set(array, i, list.get(i));
      }
      return array;
    }
    if (asyncType.getSimpleName().equals("Async" + want.getSimpleName())) {
      return adapt(want, value, asyncType);
    }
    return value;
  }
}
