"""List given names, in lower case. The lists are model-written."""

COMMONEST = """
    aarav aaron abdul adam aditya adrian agnieszka ahmad ahmed ahmet aisha alan alberto alejandro alessandro
    alex alexander ali alice alicia amanda amelia amina amir amit amy ana ananya andre andrea andreas andrew
    angela anita anjali ann anna anne anthony antoine antonio arjun ashley ayse barbara beatriz ben benjamin
    beth bob brandon brian bruno budi camila camille carla carlos carmen carol caroline catherine charles
    charlie charlotte chen chiara chloe chris christian christina christopher claire clara claudia dan dana
    daniel daniela dave david deepak dewi diana diego divya dmitry donna elena elif elizabeth ella emily emma
    emre eric erik erin ethan eva eve fatima fatma felipe felix fernanda fernando fiona francesca francesco
    frank gabriel gabriela gary george giovanni giulia giuseppe grace greg hana hannah hans hassan heather
    helen henry hiroshi hugo ian ibrahim ines isabel isabella ivan jack jacob jake james jan jane jason javier
    jean jeff jennifer jenny jessica joao joe john jonas jonathan jorge jose joseph josh joshua juan julia
    julie julien justin karen karim katarzyna kate katie kavya kelly kenji kevin kim laura lauren lea lena leo
    liam lily linda lisa luca lucas lucia lucy luis lukas luke manuel marc marco marcus maria mariana marie
    mario mark marta martin mary mateo matt matteo matthew maya megan mehmet mei melissa mia michael michelle
    miguel mike mohamed mohammed monica muhammad mustafa nadia nancy natalia natalie nathan neha nguyen nick
    nicolas nicole nina noah nora olga oliver olivia omar oscar pablo paolo patricia patrick paul paula pedro
    peter pierre piotr pooja priya rachel rafael rahul raj rajesh ravi rebecca ricardo richard rita robert
    roberto rohan rohit rosa ryan sam samantha samuel sandra sara sarah scott sean sergio simon siti sneha
    sofia sophia sophie stefan stephanie steve steven susan sven thomas tim tom tomas tomasz tyler valentina
    vera victor victoria vikram wei william yuki yusuf zeynep zoe
    александр алексей анастасия андрей анна дмитрий евгений екатерина елена иван ирина максим марина мария
    михаил наталья ольга светлана сергей татьяна юлия أحمد محمد علي فاطمة سارة خالد
"""

LESS_COMMON = """
    abby abigail adriana adriano agnes agus aidan aimee akiko alain albert aldo alejandra alessandra alessia
    alexa alexandra alexandre alexis alfonso alfred alfredo alison allan allison alvaro alvin alyssa amber
    amelie andres andy angel angelica angelina angelo angie anil anja annette annie antonella antonia ariel
    armando arnold arthur arturo astrid audrey aurelie ayu barry beatrice becky belinda benny bernadette
    bernard bernardo bernie betty beverly bianca bill billy blanca bobby bonnie boris brad bradley brenda
    brendan brett bridget brigitte brittany bruce bryan caitlin cameron candice carina carl carlo carly carole
    carolyn carrie cassandra cassie cathy cecile cecilia cedric celeste celia celine cesar chad chantal
    charlene cheryl christa christie christine christophe christy cindy clare claude claudio clayton cliff
    colin colleen connie connor corey corinne courtney craig cristian cristina curtis cynthia dale damian
    damien danielle danilo danny dario darren darryl davide deb debbie deborah debra denis denise dennis derek
    diane dianne didier dimitri dirk dolores domingo dominic dominique donald donatella dora doreen doris
    dorothy doug douglas dustin dylan eddie eddy edgar edith edna eduardo edward edwin eileen elaine eleanor
    elias elisa elisabeth elise ellen ellie elsa elvis emanuel emilia emilie emilio emmanuel enrico enrique
    enzo erica erika ernest ernesto esteban esther eugene evan evelyn fabian fabio fabrizio farooq farouk
    federica federico felicia filippo flavia flavio fran frances francis francisco franco francois francoise
    frankie franklin franz fred freddie freddy frederic gabriella gabrielle gail gareth gavin gemma geoff
    gerald geraldine gerard gerardo gerry gianni gilbert gilberto gina gino giorgio gladys glen glenn gloria
    gordon graham gregory greta gretchen guido guillaume guillermo gus gustavo gwen haley harold harriet harry
    hazel hector heidi helena helene helga henri herbert hilary hilda holly howard hugh ignacio igor imran
    ingrid irene irina iris irma isaac isabelle ismael jackie jacqueline jacques jaime jamal jamie janet
    janice janine jared jasmine jay jeanette jeanne jeffrey jen jenna jennie jeremy jerome jerry jess jesse
    jessie jill jim jimmy joan joanna joanne joaquin jodi jodie joel joey johan johanna johnny jon jordi josef
    josephine joyce juana juanita judith judy julian juliana juliet julio kadek karin karina karl karla
    katherine kathleen kathryn kathy katrin katy kay kayla keith ken kenneth kenny kerry ketut khalid kimberly
    kirsten klaus komang kristen kristin kristina kurt kyle lance lara larry laurent laurie lawrence leah leon
    leonard leonardo lesley leslie leticia lewis lidia liliana lillian lindsay lindsey liz lois lola lorena
    lorenzo lori lorraine lou louis louisa louise lourdes luciano luigi luisa lydia lynn lynne maggie malcolm
    mandy manny manuela mara marcel marcela marcello marcelo marcia marcos margaret marian marianne maribel
    marilyn marion marisa marisol marissa markus marlene marlon marsha martha martina marty marvin massimo
    mathieu matthias maura maureen maurice mauricio maurizio mauro max melanie melinda melvin meredith
    michaela micheal michel michele miranda miriam mitch moises molly mona monika monique morgan nadine naomi
    natasha nathalie neil nelly nelson nestor nicholas nicky nico nicola nigel nikki noel norma norman nuria
    nyoman octavio olivier osvaldo owen paco pam pamela paola pascal patrice patty paulina pauline paulo peggy
    pepe pete petra phil philip philippe phillip phyllis pietro pilar putu rafa ralph ramon ramona randy
    raphael raquel raul ray raymond regina renata renato rene renee rhonda riccardo rick ricky rob robbie
    roberta robin rodney rodolfo rodrigo roger roland rolando ron ronald ronnie rosemary rosie ross roxanne
    roy ruben ruby rudy russell ruth sabine sabrina sally salvatore samir sammy sandy sanjay sasha saul
    sebastian sebastien serena serge seth shane shannon sharon shaun shawn sheila shelley shelly sherry
    shirley silvia simona simone sonia sonja sonya stacey stacy stan stanley stefania stefano stella stephan
    stephane stephen stewart stuart sue sunil susana susanna susanne susie suzanne suzie suzy sylvia sylvie
    tamara tammy tania tanya tara tatiana ted teresa terri terry tess theo theresa thierry tiffany timothy
    tina toby todd tommy toni tony tracey tracy travis trevor tricia trish troy ursula valeria valerie vanessa
    veronica veronique vicente vicki vicky vince vincent vincenzo vinny vivian vladimir walter wanda warren
    wayan wayne wendy werner willie willy wilson wolfgang xavier yasmin yoko yolanda yvette yvonne zach
"""
