// Each argument names a scene, which runs for a fixed amount of CPU time. dotnet.calls has who calls whom.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Acme;

static unsafe class Clock
{
	const int ThreadTime = 3;
	const long SceneNs = 120_000_000;

	[ThreadStatic] static long end;

	[DllImport("libc")] static extern int clock_gettime(int clock, long* time);

	[MethodImpl(NoInlining)]
	static long Now()
	{
		long* time = stackalloc long[2];
		clock_gettime(ThreadTime, time);
		return time[0] * 1_000_000_000 + time[1];
	}

	[MethodImpl(NoInlining)] public static void Start() => end = Now() + SceneNs;
	[MethodImpl(NoInlining)] public static bool Runs() => Now() < end;
}

// Each call is followed by some work, so that none becomes a jump.
static class Work
{
	public static long Sum;

	[MethodImpl(NoInlining)]
	public static long Spin()
	{
		long sum = Sum;
		for (int i = 0; i < 20_000; i++)
			sum = sum * 31 + i;
		return Sum = sum;
	}

	[MethodImpl(NoInlining)] public static long Descend(int n) => (n > 0 ? Descend(n - 1) : Spin()) ^ n;

	// Optimised, these keep no frame pointer, and much of their time is in prologues and epilogues.
	[MethodImpl(NoInlining)] public static long Rank(long a, long b) => Weigh(a) + b * a;
	[MethodImpl(NoInlining)] static long Weigh(long a) => Add(a) ^ a;
	[MethodImpl(NoInlining)] static long Add(long a) => a + 3;

	// It is called once, so it is replaced while it runs.
	[MethodImpl(NoInlining)]
	public static void Loop()
	{
		for (long i = 1; i % 100_000 != 0 || Clock.Runs(); i++)
			Sum += i % 50_000 == 0 ? Spin() : i;
	}

	[MethodImpl(NoInlining)]
	public static unsafe long Grow(int n)
	{
		long* numbers = stackalloc long[n];
		numbers[n - 1] = Spin();
		return numbers[n / 2];
	}

	[MethodImpl(NoInlining)] static void Fail() => throw new InvalidOperationException();

	[MethodImpl(NoInlining)]
	public static void Attempt()
	{
		try {
			Fail();
		} catch (InvalidOperationException) {
			Sum += Spin();
		}
	}

	// Optimised, its first instruction faults.
	[MethodImpl(NoInlining)] static long Peek(long[] numbers) => numbers.Length;

	[MethodImpl(NoInlining)]
	public static void Stumble()
	{
		try {
			Sum += Peek(null);
		} catch (NullReferenceException) {
			Sum += Spin();
		}
	}

	// Not optimised, it calls its own finally block as if that were a function.
	[MethodImpl(NoInlining | NoOptimization)]
	public static void Tidy()
	{
		try {
			Sum++;
		} finally {
			Sum += Spin();
		}
	}
}

class Shelf<T>
{
	public class Box
	{
		[MethodImpl(NoInlining)] public long Open<U>() => Work.Spin() + typeof(U).Name.Length;
	}

	[MethodImpl(NoInlining)] public long Fetch() => new Box().Open<T>() + 1;
}

struct Item : IComparable<Item>
{
	[MethodImpl(NoInlining)] public int CompareTo(Item other) => (int)Work.Spin() & 0;
}

interface IShape { long Edges(); }
class Line : IShape { public long Edges() => 1; }
class Angle : IShape { public long Edges() => 2; }
class Triangle : IShape { public long Edges() => 3; }

static class Names
{
	[MethodImpl(NoInlining)] public static long Café() => 计算() + 1;
	[MethodImpl(NoInlining)] static long 计算() => Work.Spin() + 1;
}

static unsafe class Bridge
{
	[DllImport("libc")]
	public static extern void qsort(int* items, nuint n, nuint size, delegate* unmanaged<int*, int*, int> compare);

	[UnmanagedCallersOnly] public static int Compare(int* a, int* b) => (int)Work.Spin() & 0;
}

public static class Scenes
{
	static object kept;

	[MethodImpl(NoInlining)] public static long MarkA() => Work.Spin() + 1;
	[MethodImpl(NoInlining)] public static long MarkB() => Work.Spin() + 2;

	[MethodImpl(NoInlining)]
	static void Tiny()
	{
		while (Clock.Runs())
			for (int i = 0; i < 100_000; i++)
				Work.Sum = Work.Rank(i, Work.Sum);
	}

	static void Replaced() { Work.Loop(); Work.Sum++; }
	static void Deep() { while (Clock.Runs()) Work.Descend(300); }
	static void Growing() { for (int i = 0; Clock.Runs(); i++) Work.Grow(1 + i % 500); }
	static void Throwing() { while (Clock.Runs()) Work.Attempt(); }
	static void Faulting() { while (Clock.Runs()) Work.Stumble(); }
	static void Finally() { while (Clock.Runs()) Work.Tidy(); }
	static void Scripts() { while (Clock.Runs()) Names.Café(); }
	static void Generic() { while (Clock.Runs()) Work.Sum = new Shelf<string>().Fetch() + new Shelf<int>().Fetch(); }

	// The library's code for this type is compiled here.
	static void Instantiated() { while (Clock.Runs()) new List<Item> { default, default }.Sort(); }

	static void Precompiled()
	{
		var words = new List<string> { "a", "b" };
		while (Clock.Runs())
			words.ForEach([MethodImpl(NoInlining)] (word) => Work.Sum += Work.Spin());
	}

	static void Dispatch()
	{
		IShape[] shapes = { new Line(), new Angle(), new Triangle() };
		while (Clock.Runs())
			for (int i = 0; i < 100_000; i++)
				Work.Sum += shapes[i % 3].Edges();
	}

	static unsafe void Native()
	{
		int* items = stackalloc int[2];
		while (Clock.Runs())
			Bridge.qsort(items, 2, sizeof(int), &Bridge.Compare);
	}

	[MethodImpl(NoInlining)]
	static Func<long> Make(string letter)
	{
		var method = new DynamicMethod("Made" + letter, typeof(long), null);
		ILGenerator code = method.GetILGenerator();
		code.Emit(OpCodes.Call, typeof(Scenes).GetMethod("Mark" + letter));
		code.Emit(OpCodes.Not);
		code.Emit(OpCodes.Ret);
		return method.CreateDelegate<Func<long>>();
	}

	[MethodImpl(NoInlining)]
	static void RunMade(string letter)
	{
		Func<long> made = Make(letter);
		for (int i = 0; i < 2; i++) {
			if (i > 0) {
				File.Create("ran-" + letter).Close();
				Paused();
			}
			for (Clock.Start(); Clock.Runs();)
				made();
		}
	}

	// The first method is freed, and the second gets its address.
	static void Reused()
	{
		// This one keeps their heap from being released.
		((Func<long>)(kept = Make("B")))();
		RunMade("A");
		for (int i = 0; i < 3; i++) {
			GC.Collect();
			GC.WaitForPendingFinalizers();
		}
		RunMade("B");
		Work.Sum++;
	}

	// To collect, the runtime stops the other thread: by a signal, or by replacing a return address.
	static void Garbage()
	{
		var other = new Thread(() => { Clock.Start(); Tiny(); Work.Sum++; });
		other.Start();
		while (Clock.Runs()) {
			for (int i = 0; i < 1000; i++)
				kept = new object[] { kept is null };
			GC.Collect(0);
		}
		other.Join();
	}

	static void Waits() { Thread.Sleep(400); Work.Sum++; }
	[MethodImpl(NoInlining)] static void Paused() { File.ReadAllBytes("gate"); Work.Sum++; }

	static void Main(string[] scenes)
	{
		foreach (string scene in scenes) {
			MethodInfo method = typeof(Scenes).GetMethod(scene, BindingFlags.NonPublic | BindingFlags.Static);
			Action play = method.CreateDelegate<Action>();
			Clock.Start();
			play();
		}
	}
}
