# frozen_string_literal: true

# Runs until it is killed, with a call tree that tests/cli/managed_frames.py can check. See tree.py.
require "zlib"

BLOB = (0..255).map(&:chr).join * 400

# Methods of a module, and of the module itself.
module Work
  def self.spin(count) #: Work.spin
    total = 0 #: Work.spin
    total += count -= 1 while count > 0 #: Work.spin
    total #: Work.spin
  end #: Work.spin

  def compress #: Work#compress
    Zlib::Deflate.deflate(BLOB) #: Work#compress
  end #: Work#compress
end

module Store
  # A class with instance variables of its own, and a nested name.
  class Shop
    include Work
    @title = "Other"

    def squares #: Store::Shop#squares
      Enumerator.new do |out| #: Store::Shop#squares | block in Store::Shop#squares
        out << Work.spin(2000) while out #: block in Store::Shop#squares > Work.spin
      end #: Store::Shop#squares | block in Store::Shop#squares
    end #: Store::Shop#squares

    def handle(numbers) #: Store::Shop#handle
      Work.spin(30_000) #: Store::Shop#handle > Work.spin
      20.times { numbers.next } #: Store::Shop#handle | block in Store::Shop#handle > block
      (1..300).sort_by do |_number| #: Store::Shop#handle | block in Store::Shop#handle > block
        Work.spin(100) #: block in Store::Shop#handle > Work.spin
      end #: Store::Shop#handle | block in Store::Shop#handle
    end #: Store::Shop#handle
  end
end

def make(number) #: Object#make
  text = "def made_#{number}\n i = 0; i += 1 while i < 60000; end" #: Object#make
  GC.start if (number % 20).zero? #: Object#make
  Class.new.tap { |owner| owner.class_eval(("\n" * (number % 3)) + text, "made", 1) }.new #: Object#make | block in Object#make > block
end #: Object#make

def call_0(number) #: Object#call_0
  make(number).send("made_#{number}") #: Object#call_0 > Object#make made
end #: Object#call_0

def call_1(number) #: Object#call_1
  make(number).send("made_#{number}") #: Object#call_1 > Object#make made
end #: Object#call_1

def call_2(number) #: Object#call_2
  make(number).send("made_#{number}") #: Object#call_2 > Object#make made
end #: Object#call_2

$stdout.sync = true
shop = Store::Shop.new
numbers = shop.squares
number = 100_000
puts "ready" #: <main>
send("call_#{(number += 1) % 3}", number) while ARGV == ["churn"] #: <main> > Object#call_0 Object#call_1 Object#call_2
Thread.new { shop.compress while shop } #: <main> | block in <main> > Work#compress
shop.handle(numbers) while shop #: <main> > Store::Shop#handle
