# Runs the scenes that its arguments name. Each has a stack that ruby.bats knows.

def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def spin
  i = sum = 0
  while i < 20_000 # the loop
    sum = (sum * 31 + i) % 1_000_003 # the sum
    i += 1 # the step
  end
  sum
end

# The clock is the thread's, so a busy machine gives as many samples.
def repeat(seconds = 0.12)
  stop = now + seconds
  yield while now < stop
end

module Pricing
  def price = spin
  def self.audit = spin
end

class Shop
  include Pricing

  class Cart
    def total = [1].map { [2].map { spin } }
  end

  def self.open = new.price
  def matched = 'a'.match(/a/) && spin
  define_method(:made) { spin }

  def rescued
    raise ArgumentError
  rescue ArgumentError
    spin
  end
end

# One text is a method of each of these. A string comes before the second's name among its variables.
SHARED = proc { def share = spin }
East = Class.new(&SHARED)
West = Class.new { @label = 'Decoy' }
West.class_eval(&SHARED)

def names
  repeat(0.5) do
    Shop.open
    Pricing.audit
    Shop::Cart.new.total
    Shop.new.matched
    Shop.new.made
    Shop.new.rescued
    East.new.share
    West.new.share
  end
end

def nameless
  object = Class.new { def unknown = spin }.new
  def object.single = unknown
  repeat { object.single }
end

def through_c = repeat { [1, 2].sort_by { spin } }

def in_c
  text = 'a' * 1_000_000
  repeat { text.sum }
end

def east = repeat { spin }
def west = repeat { spin }
def threads = [Thread.new { east }, Thread.new { west }].each(&:join)

def produce = repeat { Fiber.yield(spin) }

def fibers
  fiber = Fiber.new { produce }
  fiber.resume && spin while fiber.alive?
end

def ping = repeat(0.3) { 1000.times { Fiber.yield } }

def switches
  fiber = Fiber.new { ping }
  fiber.resume while fiber.alive?
end

def thrown = repeat(0.3) { catch(:out) { [1].map { [2].map { throw :out } } } }

# As in Rails, each layer calls the next from a block that a C function has called.
def layer(n) = n.zero? ? repeat { spin } : catch { layer(n - 1) }
def deep = layer(100)

def descend(n) = n.zero? ? repeat { spin } : descend(n - 1)
def too_deep = descend(1500)

def café = repeat { spin }
def 计算 = café
def scripts = eval('计算', nil, 'données.rb')

# Each round's code is freed, and the next takes its addresses.
def reused
  ('a'..'h').each do |letter|
    eval("def mark_#{letter} = spin", nil, 'marks.rb')
    klass = Class.new
    klass.class_eval("def made_#{letter} = repeat(0.03) { mark_#{letter} }", "#{letter}.rb")
    klass.new.send("made_#{letter}")
    GC.start
  end
end

def compacted = repeat(0.3) { GC.compact && 20.times { spin } }

def protect(object, access)
  address = Kernel.instance_method(:to_s).bind_call(object)[/0x\h+/].hex
  page = Integer(`getconf PAGESIZE`)
  -> { syscall(RUBY_PLATFORM.start_with?('x86') ? 10 : 226, address / page * page, page, access) }
end

# The class's name is alone on its page, which cannot be read when the method is first met.
def page_away
  GC.disable
  worker = Class.new { def work = repeat { spin } }.new
  padding = Array.new(200_000) { +'' }
  name = Shop.const_set(:Annex, worker.class).name
  padding << Array.new(5000) { +'' }
  [protect(name, 0), protect(name, 3)].each { |change| change.call && worker.work }
  GC.enable
end

def forked = Process.wait(fork { repeat { spin } && exit!(0) })

# Long enough for each part of the index of lines. Only the lines that divide by 100 take time.
def long_lines
  File.write('long.rb', "def long\n#{(2..401).map { |n| (n % 100).zero? ? "spin\n" : "@a = #{n}\n" }.join}end\n")
  load './long.rb'
  repeat { long }
end

def hot = repeat(0.6) { 3.times { Shop.open } }

def waiting = Thread::Queue.new.pop

# The first samples of an interpreter that is new to profd come before BPF is told about it.
def warm_up = repeat(0.3) { 1 }

def paused
  File.read('gate')
  warm_up
  Thread.new { waiting }
  File.read('gate')
  repeat { spin }
end

ARGV.each { |scene| send(scene) }
