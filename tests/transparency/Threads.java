// The JVM compiles this as it starts. It turns SIGSEGV into exceptions, collects on threads of its own and spawns.
import java.util.ArrayList;
import java.util.stream.LongStream;

public class Threads {
  static int endless(int depth) {
    return endless(depth + 1) + 1;
  }

  static void overflow() {
    for (int turn = 0; turn < 50; turn++) {
      try {
        endless(0);
      } catch (StackOverflowError error) {
        if (turn == 49) System.out.println("overflowed");
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    System.out.println(LongStream.range(0, 3_000_000).parallel().mapToObj(Long::toString).mapToLong(String::hashCode).sum());
    int nulls = 0;
    var arrays = new ArrayList<int[]>();
    for (int at = 0; at < 200_000; at++) arrays.add(at % 50_000 == 49_999 ? null : new int[at % 9]);
    for (int[] array : arrays) {
      try {
        nulls += array.length / 9;
      } catch (NullPointerException error) {
        nulls++;
      }
    }
    System.gc();
    var small = new Thread(null, Threads::overflow, "small", 160 << 10);
    small.start();
    small.join();
    var child = new ProcessBuilder("echo", "child").start();
    System.out.println(nulls + " " + new String(child.getInputStream().readAllBytes()) + child.waitFor());
    Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
    System.exit(7);
  }
}
