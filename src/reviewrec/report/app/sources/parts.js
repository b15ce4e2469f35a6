// The parts of the data that both sources have, unpacked into the objects that the views use.

const UNPACK = {
  products: (rows) => new Map(rows.map((row) => [row[0], productOf(row)])),
  counts: ({ products, brands }) => ({ products: countsByOwner(products), brands: countsByOwner(brands) }),
};

function productOf([item, name, brand, reviews, rating]) {
  return { item, name: name || item, brand, reviews, rating };
}

function countsByOwner(owners) {
  return new Map(owners.map(([owner, all, rows]) => [
    owner,
    rows.map(([topic, reviews, positive, negative, stars_lost]) => ({
      owner,
      all,
      topic,
      reviews,
      positive,
      negative,
      stars_lost,
    })),
  ]));
}

/** A function that gives a part by its name, and loads it only once. A failure is not kept. */
export function partCache(load) {
  const kept = new Map();
  return (name) => {
    if (!kept.has(name)) {
      const part = load(name).then(UNPACK[name]);
      part.catch(() => kept.delete(name));
      kept.set(name, part);
    }
    return kept.get(name);
  };
}
