import java.io.BufferedReader;
import java.io.FileReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/**
 * Arguments: TRAIN.arff TEST.arff SECONDS [J48 options].
 *
 * Trains again and again for SECONDS, so that the JIT compiler warms up. Prints the best processor time
 * of the training thread, then the class numbers of the test rows, then the tree.
 */
public class RunJ48 {
    static Instances read(String path) throws Exception {
        Instances rows = new Instances(new BufferedReader(new FileReader(path)));
        rows.setClassIndex(rows.numAttributes() - 1);
        return rows;
    }

    public static void main(String[] arguments) throws Exception {
        Instances train = read(arguments[0]), test = read(arguments[1]);
        long deadline = System.nanoTime() + (long) (Double.parseDouble(arguments[2]) * 1e9);
        long best = Long.MAX_VALUE;
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        J48 tree = new J48();
        tree.setOptions(Arrays.copyOfRange(arguments, 3, arguments.length));
        do {
            long start = threads.getCurrentThreadCpuTime();
            tree.buildClassifier(train);
            best = Math.min(best, threads.getCurrentThreadCpuTime() - start);
        } while (System.nanoTime() < deadline);

        StringBuilder answers = new StringBuilder();
        for (int row = 0; row < test.numInstances(); row++) {
            answers.append((int) tree.classifyInstance(test.instance(row))).append(' ');
        }
        System.out.println(best / 1e9 + "\n" + answers + "\n" + tree);
    }
}
