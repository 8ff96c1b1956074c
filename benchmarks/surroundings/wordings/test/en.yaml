# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<ide_opened_file>The file drafts/$stem.txt was opened in the editor. Its first line reads: $other</ide_opened_file>\n$ask"
    - "$ask\n<mode_notice>Switched from plan mode. Parked earlier: $other</mode_notice>"
    - "Sender (untrusted metadata):\n```json\n{\n  \"label\": \"Noor\",\n  \"status_line\": \"$other\"\n}\n```\n\n$ask"
    - "<page-state url=\"https://app.example.net/$slug\">\n$passage\n</page-state>\n\n$ask\n\n<device>tablet, battery 41%</device>"
    - [["$ask", "<explicit_instructions type=\"house-style\">Keep replies short. Sample input: $other</explicit_instructions>"]]
  inside_tag:
    - "<user_input mode=\"act\">$ask</user_input>\n<mode_notice>Last shortcut used: $other</mode_notice>"
    - "The user has responded:\n<feedback>\n$ask\n</feedback>\n<environment_details>\n# Search History\n$other\n$other2\n</environment_details>"
    - "<widget_state>suggested chip: $other</widget_state>\n<utterance lang=\"en\">$ask</utterance>"
    - "<session id=\"$number\"><pinned_doc>$passage</pinned_doc><human_request>$ask</human_request></session>"
    - "<user_query>$ask</user_query>\n<attached_files>\n<file path=\"$stem.md\">$other</file>\n</attached_files>"
  client_note:
    - ["$ask", "Give me a second.", "<ide_opened_file>$stem.csv is now open in the editor. It may be unrelated to the work at hand.</ide_opened_file>"]
    - ["$ask", "Okay, checking.", "<mode_notice>Auto-approve is on. Queued for later: $other</mode_notice>"]
    - ["$ask", "I can help with that.", "[The previous response was cut off by the output limit]"]
    - ["$ask", "On it.", "<background_sync status=\"ok\">\n$passage\n</background_sync>"]
    - ["$ask", "Fetching the details.", "(system message: a reminder named \"$words\" was dismissed on another device)"]
  passages:
    - "Document 1 (score 0.82): $passage\nDocument 2 (score 0.77): $passage2\nDocument 3 (score 0.71): $passage3\n\nAnswer from the documents where possible.\n$ask"
    - "Context information is below.\n---------------------\n$passage\n\n$passage2\n---------------------\nGiven the context and no prior knowledge, answer the query.\nQuery: $ask\nAnswer:"
    - "User says: $ask\n\nSimilar past tickets, for reference only:\n#$number $other\n#77 $other2"
    - "From the FAQ:\n\"$other\" - covered in section 4.\n$passage\n\nWhat I need: $ask"
    - "$ask\n\nSearch results\n1. handbook.pdf, p. 12: $passage\n2. policies.html: $passage2"
  mail:
    - "Good afternoon,\n\n$ask\n\nMany thanks,\nOliver Grant\nRegional Manager, Tidewater Ltd\n\nFrom: Beth Amari <beth@example.com>\nSent: Wednesday, 20 May 2026 16:45\nSubject: $words\n\n$other"
    - "$ask\n\n-Yuki\n\nOn 9/1/26 7:58 AM, helpdesk@example.org wrote:\n| $passage\n| $other"
    - "Hi Ravi - $ask\n\nWarm wishes\nCarmen Duarte (she/her)\nP: 555-$number\n$passage\nPlease consider the environment before printing."
    - "$ask\n\nGet Outlook for Android\n\n==== Earlier in this thread ====\nAlex: $other\nDesk: Resolved, closing.\nAlex: $other2"
    - "All,\n$ask\nRgds\nW.\n\nAt 11:20 on 2 October, Fatima Zahra said:\n>> $other\n>>\n>> Fatima"
  link_or_mention:
    - "www.example.com/help/$slug?ref=$number $ask"
    - "$ask @$slug-team"
    - "/run:$stem\n$ask"
    - "C:\\Users\\pat\\Documents\\$stem.xlsx\n$ask"
    - "<@U0${number}K> #$slug $ask [image: $stem.png]"
  small_talk:
    - "Happy Friday! I'm writing from the train, which is late as ever. $ask. Take care now."
    - "Good evening, I trust you're keeping well. My sister is visiting and the house is chaos. $ask, whenever you get a moment."
    - "yo! just finished a 10k run and my legs are dead haha. $ask. cheers mate"
    - "$ask - and by the way that pasta place you mentioned was wonderful, we all loved it. Bye for now!"
    - "Apologies if this is a silly one, I'm new here and it's been raining all day so my brain is mush. $ask. Thank you kindly"
  retraction:
    - "$other - oh, disregard, I've already done that. $ask"
    - "First I thought of \"$other\" but that can wait until next week. For now: $ask"
    - "$ask (not \"$other\", that was sent by mistake)"
    - "No need for $other any more. Instead, $ask"
    - "$other\nhmm no, on second thoughts don't.\n$ask"
  answer:
    - ["$ask", "Of course. Is there a keyword that I should search under?", "$words"]
    - ["$ask", "What would you like it to be called in your history?", "call it $words"]
    - ["$ask", "I need one more thing from you: the reference or heading that it falls under.", "$words I think"]
    - ["$ask", "May I ask what prompted this?", "mostly $words"]
    - ["$ask", "There are a few options here. Which did you have in mind?", "$words"]
  new_subject:
    - ["$other", "Of course. Is there a keyword that I should search under?", "doesn't matter any more. $ask"]
    - ["$other", "When do you need it by?", "$ask"]
    - ["$other", "There are a few options here. Which did you have in mind?", "neither, different question: $ask"]
    - ["$other", "May I ask what prompted this?", "let's drop it. more urgent, $ask"]
    - ["$other", "Shall I use the same details as last time?", "oh before I forget, $ask"]
  forwarded:
    - "One for you, I think.\n\nBegin forwarded message:\nFrom: Greta Holm\nTo: Front Desk\n\n$ask"
    - "My manager just sent me this and I've no idea: '$ask'"
    - "\"$ask\"\n^ please action"
    - "See below and do the needful.\nThanks, Arun\n\n-----Original Message-----\nFrom: Lucy Park\n\n$ask"
    - "A customer left this on our voicemail, could you pick it up?\n>>> $ask"
  fillers:
    - "erm let me think $first_half er $second_half please"
    - "well uh the thing is $first_half I mean $second_half"
    - "ah yes so $first_half sort of uhh $second_half or whatever"
    - "mm alright $first_half what's it called $second_half"
  long_paste:
    - "$ask\nHere is the output, in case it matters:\n$paste"
    - "$paste\n=====\n$ask"
    - "~~~\n$paste\n~~~\n$ask"
    - [["$ask", "$paste"]]
passages:
  - {about: [credit_score, improve_credit_score], text: "A credit score reflects payment history and how much of the available credit is in use."}
  - {about: [book_flight, flight_status], text: "Flights can be rebooked free of charge when departure is delayed by more than three hours."}
  - {about: [insurance, insurance_change], text: "The health insurance plan covers dental care, and members may switch plans each November."}
  - {about: [tire_pressure, tire_change], text: "Tire pressure drops in cold weather, and worn tires are replaced in pairs."}
  - {about: [calories, nutrition_info, cooking], text: "A cup of cooked rice has about 200 calories and very little fat."}
  - {about: [traffic, directions, transport], text: "Traffic on the ring road is heaviest between eight and nine, when the trip downtown takes an hour."}
  - {about: [shopping_list, shopping_list_update, todo_list, todo_list_update, lists], text: "Items on the shopping list are grouped by aisle and disappear once ticked off."}
  - {about: [taxes, w2], text: "Employers issue W-2 forms by the end of January, and federal tax returns are due in April."}
  - {about: [report_lost_card, freeze_account, report_fraud, replacement_card_duration], text: "A card reported lost is frozen at once. Its replacement arrives within five working days."}
  - {about: [smart_home, iot], text: "Smart lights dim automatically at sunset, and the thermostat follows a weekly schedule."}
  - {about: [order_status, order, takeaway], text: "Orders ship within two days, and a tracking number is sent when the package leaves."}
  - {about: [exchange_rate], text: "The euro rose against the dollar this quarter, and exchange counters add a two percent fee."}
paste_lines:
  - "10.0.4.17 - - [03/Jul/2026:21:05:44 +0000] \"GET /static/$slug.js HTTP/1.1\" 200 $number"
  - "  File \"/srv/app/jobs/runner.py\", line $number, in dispatch"
  - "kernel: [$number.0042] eth0: link becomes ready"
  - "ERROR upstream closed the stream after $number bytes; giving up"
replies: ["All set. What else can I do?", "These are the details that I have.", "Understood, I have taken care of it."]
full_stop: ". "
