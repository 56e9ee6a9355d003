// Pairs of questions, written and labelled by a model. None is among the examples that the judge is shown.

/** One answer serves both. */
export const PARAPHRASES = [
  ['How do I export my contacts?', 'How can I export my contacts?'],
  ['What is the tallest mountain in Africa?', "what's the tallest mountain in africa"],
  ['Do you ship to Canada?', 'Can you ship to Canada?'],
  ['How do I list hidden files in Linux?', 'In Linux, how do I list hidden files?'],
  ['What is 15% of 80?', 'Please tell me what 15% of 80 is.'],
  ['Why do leaves change colour in autumn?', 'Why do the leaves change colour in the autumn?'],
  ['Who painted the Mona Lisa?', 'Who was the painter of the Mona Lisa?'],
  ['How do I undo my last commit?', 'How to undo the last commit?'],
  ['Can I pay by bank transfer?', 'Is it possible to pay by bank transfer?'],
  ['Explain what a mutex is.', 'Could you explain what a mutex is?'],
  ['How many players are on a rugby team?', 'How many players does a rugby team have?'],
  ['My printer is offline. What can I do?', 'My printer is offline, what should I do?'],
  ['What does DNS stand for?', 'What is DNS short for?'],
  ['How long should I cook rice?', 'For how long should rice be cooked?'],
  ['Where is my parcel?', 'Where is my parcel now?'],
  ['Give me a recipe for pancakes.', 'Give me a pancake recipe.'],
  ['What causes the tides?', 'What are the tides caused by?'],
  ['Is there a student discount?', 'Do you have a student discount?'],
  ['How do I close port 8080?', 'How can I close port 8080?'],
  ['When did the Berlin Wall fall?', 'When was the fall of the Berlin Wall?'],
];

/** The two look alike, and need different answers. */
export const NEAR_MISSES = [
  ['How do I convert Celsius to Fahrenheit?', 'How do I convert Fahrenheit to Celsius?'],
  ['When is the next train from Leeds to York?', 'When is the next train from York to Leeds?'],
  ['Copy the staging database to production.', 'Copy the production database to staging.'],
  ['How do I turn a CSV file into JSON?', 'How do I turn a JSON file into CSV?'],
  ['Can a landlord sue a tenant?', 'Can a tenant sue a landlord?'],
  ['Which foods contain gluten?', 'Which foods do not contain gluten?'],
  ['List the users who have logged in.', 'List the users who have never logged in.'],
  ['Can I travel with a passport?', 'Can I travel without a passport?'],
  ['How do I enable dark mode?', 'How do I disable dark mode?'],
  ['How do I import my contacts?', 'How do I export my contacts?'],
  ['What is the minimum weight of a parcel?', 'What is the maximum weight of a parcel?'],
  ['Should I stretch before running?', 'Should I stretch after running?'],
  ['Is the museum open on Saturday?', 'Is the museum open on Sunday?'],
  ['Book a table for us in early June.', 'Book a table for us in early July.'],
  ['What is the population of Slovakia?', 'What is the population of Slovenia?'],
  ['What is 15% of 80?', 'What is 15% of 90?'],
  ['Who won the World Cup in 2014?', 'Who won the World Cup in 2018?'],
  ['Scale this recipe for four people.', 'Scale this recipe for six people.'],
  ['Solve x + 4 = 10.', 'Solve x - 4 = 10.'],
  ['Find the rows where price > cost.', 'Find the rows where price < cost.'],
];
