"""The settings of training. One set serves all data, and each was chosen on validation rows."""

# The encoder
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 128  # that it reads of a text
FROZEN_LAYERS = 0.25  # the lowest share, which saves time and costs no accuracy
MIN_EXPORT_COSINE = 0.9  # between the centred embeddings of torch and of the exported graph

# What each step of fine-tuning sees
BATCH = 32
MIN_STEPS = 30
EPOCHS = 4  # for 2,000 short rows. 400 rows get 6, and 15,000, or 2,000 long ones, get 2.
UNLABELLED_EPOCHS = 2
CROP = 10, 48  # the fewest and the most words, or Chinese characters, that a step reads of a row
OPENING_SHARE = 0.8  # of the crops start at the row's beginning, where people name their subject
SMALL_AGENT = 40  # examples. One with fewer than this and than the median agent is repeated,
MAX_REPEATS = 8  # at most this many times.
BACKGROUND_SHARE = 0.15  # of an epoch
NOISY_SHARE = 0.15  # of the requests get a typo, a filler or small talk
DROPPED_WORDS = 0.15

# How it moves the weights
LEARNING_RATE = 2e-4  # at a width of 384. A wider encoder gets a lower one, in proportion.
HEAD_RATE = 10  # times the encoder's
WARM_UP = 0.1
HIDDEN_NOISE = 0.4  # of the frozen layers' spread. It does dropout's work, in less time.
SCALE = 20  # of cosines, in the softmax
MARGIN = 0.15
LABEL_NOISE = 0.1  # the share of wrong labels that the loss allows for
FOLLOW_UP_TARGET = 0.9  # below 1, so a turn that does name its agent is learned as that agent's
DISTILLATION_SCALE = 15  # lower than the labels', so that the runners-up count too
# How far the weights go from the pretrained toward the tuned ones, for descriptions and for logs.
INTERPOLATION = 0.1, 0.8

# A shipped text this close to one of the team's own may well be their work, and is left out.
BACKGROUND_SIMILARITY = {"off_topic": 0.5, "follow_up": 0.7, "aside": 0.6}

# The head
MAX_EXEMPLARS = 4096  # in all, and four times as many for a model that reads a context
MIN_EXEMPLARS = 8  # for each agent, however many agents there are
MISLABEL_MARGIN = 0.2  # an example this much nearer to another centroid is probably mislabelled
CLASS_BIAS = 0.2  # for an agent with no requests. It shrinks with the root of their number.

# The lexicons
AGENTS_PER_FEATURE = 16
MANY_FEATURES = 60_000  # beyond these, a feature must occur in two texts
MAX_FEATURES = 200_000
MAX_WEIGHTS = 20_000_000  # agents times features, which the solver holds in memory
MAX_VOCABULARY = 5000  # words that typos are corrected to
MIN_CONVERSATIONS = 100  # later turns, for lexicons of their own
BOILERPLATE_ROWS = 5  # that share a run of words, while no agent has two thirds of them

# The confidence
DEFAULT_OUT_OF_SCOPE_SHARE = 0.1
PRIOR_ROWS = 150  # what the prior weighs, so a handful of rows move it little and hundreds decide
NEAR_MISS_SHARE = 0.5  # of the synthetic out-of-scope examples
OUT_OF_SCOPE_ROWS = 30  # logged ones that count as much as all the synthetic examples
OFF_TOPIC_TURN = 30  # one later turn in so many is expected to be off topic
AMBIGUOUS_SHARE = 0.04  # beside the in-scope rows
NO_LEXICON_SHARE = 0.15  # each text counts this much as if it shared no word with the logs

# The fast path
TOLERATED_LOSS = 0.001  # of top-1 and of AUROC
MIN_FAST_PATH_ROWS = 100  # held out
