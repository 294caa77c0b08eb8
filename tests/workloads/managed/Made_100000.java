// Tree.java loads copies of this class, each with another number in its name.

public final class Made_100000 implements java.util.function.IntUnaryOperator {
    @Override
    public int applyAsInt(int count) {
        int value = count;
        for (int i = 0; i < count; i++) {
            value = value * 31 + (value >>> 7);
        }
        return value;
    }
}
