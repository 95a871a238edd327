import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.LongUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import javax.tools.ToolProvider;

/**
 * Keeps three threads busy in the compiler, in the library and in methods of its own, until it is
 * killed. Each call of a method whose name begins with "step" is on a line that has that name.
 */
public class Busy {
	interface Shape { long stepArea(long side); }
	static class Square implements Shape { public long stepArea(long side) { return stepLeaf(side) * side; } }
	static class Line implements Shape { public long stepArea(long side) { return stepCount(side & 7); } }
	static class Dot implements Shape { public synchronized long stepArea(long side) { return stepCopy(side); } }
	interface Work { void run() throws Exception; }

	static final Shape[] shapes = { new Square(), new Line(), new Dot() };
	static final long[] numbers = new long[200];
	static volatile long sink;

	static long stepLeaf(long number) {
		return number * 31 + 1;
	}

	static long stepCount(long depth) {
		if (depth > 0)
			return stepCount(depth - 1) + 1;
		return stepLeaf(depth);
	}

	static long stepCopy(long number) {
		System.arraycopy(numbers, 0, numbers, 1, (int) (number & 127));
		return numbers[1];
	}

	/** More kinds of shape come in time, which makes the JVM throw compiled code away. */
	static void stepAll() {
		int kinds = 1 + (int) Math.min(2, sink++ / 50);
		for (long i = 0; i < 20000; i++)
			numbers[0] += shapes[(int) (i % kinds)].stepArea(i);
	}

	static void useLibrary() throws Exception {
		LongUnaryOperator square = number -> number * number;
		String text = LongStream.range(0, 2000).map(square).mapToObj(Long::toHexString).sorted()
			.collect(Collectors.joining(" "));
		Arrays.sort(text.replaceAll("[a-c]+(\\d)", "$1").split(" "));
		String.format("%s %d", Files.readString(Path.of("/proc/self/stat")), text.length());
		Thread.sleep(1);
	}

	static void start(String name, Work work) {
		new Thread(() -> {
			try {
				while (true)
					work.run();
			} catch (Exception failure) {
				throw new IllegalStateException(failure);
			}
		}, name).start();
	}

	public static void main(String[] arguments) {
		OutputStream nowhere = OutputStream.nullOutputStream();
		start("busy-steps", Busy::stepAll);
		start("busy-library", Busy::useLibrary);
		start("busy-compiler", () -> ToolProvider.getSystemJavaCompiler()
			.run(null, nowhere, nowhere, "-d", "compiled", arguments[0]));
		System.out.println("ready");
	}
}
